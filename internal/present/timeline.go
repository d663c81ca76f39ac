package present

import (
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// Call is a call of MPI or a GPU that a layer has logged.
type Call struct {
	Name       string
	Began, End int64
	// Unfinished is set if it had not returned at End.
	Unfinished bool
}

// Calls tracks the Calls of one process. Its zero value is ready.
type Calls struct {
	waiting map[int32]Call
}

// See returns the call that e completes, if any. The call's Name is valid only as long as e.
func (c *Calls) See(e *record.Event, time int64) (call Call, completed bool) {
	var state string
	for field := range e.Fields {
		switch field.Key {
		case record.CallKey:
			call.Name = field.Text
		case record.DurationKey, record.WaitedKey:
			call.Began, call.End = time-max(field.Int(), 0), time
		case record.StateKey:
			state = field.Text
		}
	}
	switch {
	case call.Name == "":
	case state == record.Blocked || state == record.Polling:
		if c.waiting == nil {
			c.waiting = map[int32]Call{}
		}
		c.waiting[e.Thread] = Call{strings.Clone(call.Name), call.Began, time, true}
	default:
		delete(c.waiting, e.Thread)
		return call, state == "" && call.End != 0
	}
	return call, false
}

// Unfinished returns the call in which each thread was last seen waiting.
func (c *Calls) Unfinished() map[int32]Call { return c.waiting }

// Memory follows the live bytes of one process. Its zero value is ready.
type Memory struct {
	spaces map[string]*Space
}

// Space is one kind of memory.
type Space struct {
	Name   string
	Bytes  uint64
	blocks map[uint64]uint64
}

// See returns the space that the entry has changed, or nil.
func (m *Memory) See(entry *logfile.Entry) *Space {
	kind := entry.Kind()
	if kind != record.KindAllocated && kind != record.KindFreed {
		return nil
	}
	e := entry.Event()
	name, address, bytes := e.Field(record.SpaceKey), e.Field(record.AddressKey), e.Field(record.BytesKey)
	if address.Kind.IsText() { // JSON has pointers as strings
		address.Number, _ = strconv.ParseUint(address.Text, 0, 64)
	}
	if m.spaces[name.Text] == nil {
		if m.spaces == nil {
			m.spaces = map[string]*Space{}
		}
		own := strings.Clone(name.Text)
		m.spaces[own] = &Space{Name: own, blocks: map[uint64]uint64{}}
	}
	s := m.spaces[name.Text]
	s.Bytes += bytes.Number - s.blocks[address.Number]
	if s.blocks[address.Number] = bytes.Number; kind == record.KindFreed {
		delete(s.blocks, address.Number)
	}
	return s
}
