package core

import "errors"

// deviceMemory is shared memory that kernels log into. It is reused after
// release, since a journal allows only a few.
type deviceMemory struct {
	memory []byte
	key    int
	used   bool
}

// OpenDevice returns memory for kernels to log into, like hpclog_device_open in C. Callers with the
// same key >= 0 share one piece. A negative key gets a piece of its own, which release gives back.
func OpenDevice(key int) (memory []byte, release func(), err error) {
	s := current.Load()
	var chosen *deviceMemory
	if s == nil || !s.whileOpen(func() { chosen, err = s.chooseDevice(key) }) {
		err = errors.New("there is no journal (call log.Start first)")
	}
	if err != nil {
		return nil, nil, err
	}
	s.await(s.link.Request(false)) // let the drain write the channel rules into the memory
	return chosen.memory, func() { s.whileOpen(func() { chosen.used = false }) }, nil
}

func (s *session) chooseDevice(key int) (*deviceMemory, error) {
	for _, d := range s.devices {
		if d.key == key && (key >= 0 || !d.used) {
			d.used = true
			return d, nil
		}
	}
	memory, err := s.journal.NewDevice()
	if err != nil {
		return nil, err
	}
	s.devices = append(s.devices, &deviceMemory{memory, key, true})
	return s.devices[len(s.devices)-1], nil
}
