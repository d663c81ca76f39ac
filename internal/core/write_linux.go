package core

import (
	"cmp"
	"sync/atomic"
	"unsafe"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sys"
)

// The two rings of a P.
const (
	drained = iota
	flight
)

// ringFor keeps the kinds that observers read on the drained ring.
func (s *shape) ringFor(level record.Level) int {
	if uint32(level) < s.channel.flightBelow.Load() && s.kind == record.KindPlain {
		return flight
	}
	return drained
}

// isFirstOdd is for a statement's first infinity and first NaN. The drain must see those, and a flight ring would overwrite them.
func (r *call) isFirstOdd() bool {
	var odd uint32
	for i := range r.fields {
		odd |= uint32(r.fields[i].Kind.Oddness(r.fields[i].Number))
	}
	return odd != 0 && odd&^r.shape.odd.Or(odd) != 0
}

// logPlain is the fast path: it copies numbers and strings straight into the ring, for a
// shape that the place has used before. If it cannot, it writes nothing and reports false.
//
//go:norace
//go:nocheckptr
func (l *Logger) logPlain(place *Place, level record.Level, message string, fields []zap.Field) bool {
	p := sys.Pin()
	if s := current.Load(); s != nil && p < maxProcs {
		for shape := place.shapes.Load(); shape != nil; shape = shape.next {
			if shape.channel != l.Channel || shape.kind != l.Kind || shape.literal && !same(shape.text, message) {
				continue
			}
			id, defined := shape.idIn(s.serial)
			w := s.writers[shape.ringFor(level)][p].Load()
			if w == nil || !defined || id == record.SiteInline {
				continue
			}
			out, room := w.Room()
			room, size := min(room, value.MaxStringBytes)&^7, record.HeaderBytes
			if !shape.literal {
				size = putMessage(out, room, message)
			}
			if l.Bound == nil && l.Context == nil {
				size = putFields(out, size, room, shape.keys, fields)
			} else {
				size = l.putAll(out, size, room, shape.keys, fields)
			}
			if size = (size + 7) &^ 7; size <= room {
				*(*record.Header)(out) = record.NewHeader(size, level, id, sys.ThreadID())
				*(*uint64)(unsafe.Add(out, 8)) = sys.Tick(s.clock)
				w.Commit(size)
				wake := s.needsDrain(w, level)
				if sys.Unpin(); wake || level >= s.syncLevel {
					s.written(level, wake)
				}
				return true
			}
		}
	}
	sys.Unpin()
	return false
}

// needsDrain reports whether to wake the drain for a record that w has just committed.
func (s *session) needsDrain(w *journal.Writer, level record.Level) bool {
	if level >= record.Error {
		atomic.AddUint32(&s.control.SyncAsked, 1) // stops the flight rings, even if this goroutine does not wait
		return true
	}
	return atomic.LoadUint32(&s.control.Attention) != 0 && !w.Overwrites()
}

// unfit is beyond any room. The next functions write values, and return where those end. They
// return unfit if the call has another shape or needs more room, and if they are given that as at.
const unfit = value.MaxStringBytes + 8

//go:norace
//go:nocheckptr
func putMessage(out unsafe.Pointer, room int, message string) (end int) {
	if record.HeaderBytes+4+len(message) > room {
		return unfit
	}
	return putText(out, record.HeaderBytes, message)
}

//go:norace
//go:nocheckptr
func putFields(out unsafe.Pointer, at, room int, keys []record.Key, fields []zap.Field) (end int) {
	if len(keys) != len(fields) {
		return unfit
	}
	for i := range fields {
		field, key := &fields[i], &keys[i]
		switch {
		case record.PlainKinds[field.Type] != key.Kind || !same(key.Name, field.Key) || key.Kind.Oddness(uint64(field.Integer)) != 0:
			return unfit
		case key.Kind != value.String && at+8 <= room:
			*(*int64)(unsafe.Add(out, at)) = field.Integer
			at += 8
		case key.Kind == value.String && at+4+len(field.String) <= room:
			at = putText(out, at, field.String)
		default:
			return unfit
		}
	}
	return at
}

// putAll puts the logger's bound fields before those of the call, and its context after them.
func (l *Logger) putAll(out unsafe.Pointer, at, room int, keys []record.Key, fields []zap.Field) (end int) {
	bound, plain := cmp.Or(l.Bound, &noFields).Plain()
	context, _ := cmp.Or(l.Context, &noFields).Plain()
	if !plain || len(keys) != len(bound)+len(fields)+len(context) {
		return unfit
	}
	at = putCaptured(out, at, room, keys, bound)
	at = putFields(out, at, room, keys[len(bound):][:len(fields)], fields)
	return putCaptured(out, at, room, keys[len(bound)+len(fields):], context)
}

//go:norace
//go:nocheckptr
func putCaptured(out unsafe.Pointer, at, room int, keys []record.Key, fields []record.Field) (end int) {
	for i := range fields {
		field, key := &fields[i], &keys[i]
		switch {
		case field.Kind != key.Kind || !same(key.Name, field.Key) || key.Kind.Oddness(field.Number) != 0:
			return unfit
		case !key.Kind.IsText() && at+8 <= room:
			*(*uint64)(unsafe.Add(out, at)) = field.Number
			at += 8
		case key.Kind.IsText() && at+4+len(field.Text) <= room:
			at = putText(out, at, field.Text)
		default:
			return unfit
		}
	}
	return at
}

//go:norace
//go:nocheckptr
func putText(out unsafe.Pointer, at int, text string) (end int) {
	*(*uint32)(unsafe.Add(out, at)) = uint32(len(text))
	return at + 4 + copy(unsafe.Slice((*byte)(unsafe.Add(out, at)), 4+len(text))[4:], text)
}

// same is a == b, but skips comparing the bytes if both are the same constant, as keys nearly always are.
func same(a, b string) bool {
	return len(a) == len(b) && (unsafe.StringData(a) == unsafe.StringData(b) || a == b)
}

func (s *session) written(level record.Level, wake bool) {
	if level >= s.syncLevel {
		s.await(s.link.Request(false))
	} else if wake {
		s.link.Wake()
	}
}

// outcome is how one try at writing a record went.
type outcome uint8

const (
	done     outcome = iota
	doneWake         // written, and the drain should be woken
	full
	noRing
	closed
)

// writeJournal reports false if there is no journal.
func writeJournal(r *call, scratch *scratch) bool {
	s := current.Load()
	if s == nil {
		return false
	}
	id := s.define(r.shape)
	payload := scratch.payload[:0]
	if id == record.SiteInline {
		payload = append(payload, r.shape.site.Definition...)
	}
	payload = r.appendValues(payload)
	scratch.payload = payload

	if r.shape.ringFor(r.level) == flight && !r.isFirstOdd() {
		if result := s.tryOwnRing(flight, r.level, id, payload); result == done || result == doneWake {
			s.written(r.level, result == doneWake)
			return true
		}
	}
	for waited := false; ; waited = true {
		var progress <-chan struct{}
		if waited {
			progress = s.link.Progress() // taken before the attempt, so that progress during it is not missed
		}
		result := s.tryOwnRing(drained, r.level, id, payload)
		if result == noRing {
			result = s.tryCommonRing(r.level, id, payload)
		}
		switch result {
		case done, doneWake:
			s.written(r.level, result == doneWake)
			return true
		case closed:
			return false
		case full:
			s.link.Wake()
			if (s.block || r.level >= s.syncLevel) && (!waited || s.await(progress)) {
				continue
			}
		case noRing:
		}
		return s.whileOpen(func() { atomic.AddUint64(&s.control.Dropped, 1) })
	}
}

func (s *session) whileOpen(do func()) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.journal != nil {
		do()
	}
	return s.journal != nil
}

func (s *session) define(shape *shape) uint32 {
	id, defined := shape.idIn(s.serial)
	if defined || shape.passing {
		return id
	}
	s.whileOpen(func() {
		if id, defined = shape.idIn(s.serial); !defined {
			id = s.definer.Define(shape.site.Definition)
			shape.defined.Store(uint64(s.serial)<<32 | uint64(id))
		}
	})
	return id
}

func (s *session) tryOwnRing(ring int, level record.Level, id uint32, payload []byte) outcome {
	for {
		p := sys.Pin()
		if current.Load() != s {
			sys.Unpin()
			return closed
		}
		if p >= maxProcs || s.refused[ring][p].Load() {
			sys.Unpin()
			return noRing
		}
		if w := s.writers[ring][p].Load(); w != nil {
			result := s.put(w, level, id, payload)
			sys.Unpin()
			return result
		}
		sys.Unpin()
		s.whileOpen(func() { s.addRing(ring, p) })
	}
}

// addRing gives a P its drained ring first, which it will need for an error. Without
// a flight ring it writes to that one, and the drain records for it.
func (s *session) addRing(ring, p int) {
	if s.writers[ring][p].Load() != nil || s.refused[ring][p].Load() {
		return
	}
	var w *journal.Writer
	if ring == drained {
		w = s.journal.NewWriter(false)
	} else {
		s.addRing(drained, p)
		w = cmp.Or(s.journal.NewFlightWriter(), s.writers[drained][p].Load())
		s.link.Wake() // so that the drain finds the ring before a clean-up can remove its file
	}
	s.writers[ring][p].Store(w)
	s.refused[ring][p].Store(w == nil)
}

func (s *session) tryCommonRing(level record.Level, id uint32, payload []byte) outcome {
	result := closed
	s.whileOpen(func() {
		if s.common == nil {
			s.common = s.journal.NewWriter(true)
		}
		if result = noRing; s.common != nil {
			result = s.put(s.common, level, id, payload)
		}
	})
	return result
}

//go:norace
//go:nocheckptr
func (s *session) put(w *journal.Writer, level record.Level, id uint32, payload []byte) outcome {
	size := (record.HeaderBytes + len(payload) + 7) &^ 7
	if !w.Fits(size) {
		return noRing
	}
	var crowded bool
	if w.Reserve(size) == nil {
		var ok bool
		if ok, crowded = w.MakeRoom(size); !ok {
			return full
		}
	}
	out := w.Reserve(size)
	*(*uint64)(out) = uint64(record.NewHeader(size, level, id, sys.ThreadID()))
	*(*uint64)(unsafe.Add(out, 8)) = sys.Tick(s.clock)
	copy(unsafe.Slice((*byte)(out), size)[record.HeaderBytes:], payload)
	w.Commit(size)
	if s.needsDrain(w, level) || crowded {
		return doneWake
	}
	return done
}
