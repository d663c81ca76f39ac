package core

import "errors"

// deviceMemory is kept for another use, since a journal has few.
type deviceMemory struct {
	memory []byte
	key    int
	used   bool
}

// OpenDevice is hpclog_device_open of the C library. release is for a negative key.
func OpenDevice(key int) (memory []byte, release func(), err error) {
	s := current.Load()
	var chosen *deviceMemory
	if s == nil || !s.whileOpen(func() { chosen, err = s.chooseDevice(key) }) {
		err = errors.New("there is no journal (call log.Start first)")
	}
	if err != nil {
		return nil, nil, err
	}
	s.await(s.source.Request(false)) // the drain writes the rules into it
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
