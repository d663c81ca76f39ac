package hlog

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// The code in this file limits how fast a program can log, so it avoids function calls and
// most bounds checks. The caller has made room, and each value is checked before it is read.

// text is a string that the block has already, by its place in the output.
type text struct{ at, bytes int }

// input is either events or a run, and how much of that is encoded.
type input struct {
	events []record.Event
	done   int

	run    *Run
	header record.Header // of the run's first record
	at     int
	latest int64
}

func (in *input) nextBytes() int {
	if in.run != nil {
		return in.header.Bytes()
	}
	return len(in.events[in.done].Values)
}

// roomFor is more than a record with that many bytes of values takes, since encoding makes no value half as large again.
func roomFor(bytes int) int { return 3*binary.MaxVarintLen64 + bytes + bytes/2 }

func word(base unsafe.Pointer, at int) []byte { return (*[8]byte)(unsafe.Add(base, at))[:] }

func half(base unsafe.Pointer, at int) []byte { return (*[4]byte)(unsafe.Add(base, at))[:] }

func putUvarint(out unsafe.Pointer, at int, n uint64) (end int) {
	for ; n >= 0x80; n, at = n>>7, at+1 {
		*(*byte)(unsafe.Add(out, at)) = byte(n) | 0x80
	}
	*(*byte)(unsafe.Add(out, at)) = byte(n)
	return at + 1
}

func zigzag(n int64) uint64 { return uint64(n<<1 ^ n>>63) }

// plan is what put needs to know of a site's values.
type plan struct {
	steps []value.Kind // Int, Uint, Float, Float32, String or sinceTick
	least int          // their size if all strings are empty
}

// sinceTick is the step for a tick that is stored as the nanoseconds from then to the record.
const sinceTick value.Kind = 0

func newPlan(kinds []value.Kind, timed bool) (p plan) {
	for _, kind := range kinds {
		switch p.least += 8; kind {
		case value.String, value.JSON, value.Numbers:
			kind, p.least = value.String, p.least-4
		case value.Duration:
			kind = value.Int
		case value.Bool, value.Pointer:
			kind = value.Uint
		}
		p.steps = append(p.steps, kind)
	}
	if timed {
		p.steps[len(p.steps)-1] = sinceTick
	}
	return p
}

// put appends records of one origin, up to the length end. It reports false if it has
// had to take a record back, since the block is then in no state to take another.
func (b *block) put(dst []byte, end int, in *input, o *origin, site *siteState) (_ []byte, whole bool) {
	le, out, at, run := binary.LittleEndian, unsafe.Pointer(unsafe.SliceData(dst)), len(dst), in.run
	tag := tagRecord + site.number<<3 + uint64(o.level)
	for ; ; in.done++ {
		var values unsafe.Pointer
		var from, size int // where the record's values begin and end
		var time int64
		if run != nil {
			if from, values = in.at+record.HeaderBytes, unsafe.Pointer(unsafe.SliceData(run.Raw)); from > len(run.Raw) || in.done == run.Most {
				return dst[:at], true
			}
			header, tick := record.Header(le.Uint64(word(values, in.at))), le.Uint64(word(values, in.at+8))
			if size = in.at + header.Bytes(); !header.Alike(in.header) || size > len(run.Raw) || tick < run.First || tick > run.Last {
				return dst[:at], true
			}
			time = run.Clock.Time(tick)
		} else {
			if in.done == len(in.events) {
				return dst[:at], true
			}
			e := &in.events[in.done]
			if e.Site != o.site || e.Thread != o.thread || e.Level != o.level || e.Process != o.process {
				return dst[:at], true
			}
			values, size, time = unsafe.Pointer(unsafe.SliceData(e.Values)), len(e.Values), e.Time
		}
		spare := size - from - site.least // for the strings and the padding
		if spare < 0 || at+roomFor(size-from) > cap(dst) {
			return dst[:at], true
		}

		next := putUvarint(out, putUvarint(out, at, tag), zigzag(time-b.time))
		b.time = time
		for i, step := range site.steps {
			switch step {
			case value.Int:
				next = putUvarint(out, next, zigzag(int64(le.Uint64(word(values, from)))))
			case value.Float:
				le.PutUint64(word(out, next), le.Uint64(word(values, from)))
				next += 8
			case value.String:
				last, bytes := &b.recent[uint(i)%repeatSlots], int(le.Uint32(half(values, from)))
				if spare -= bytes; spare < 0 || bytes < 0 {
					return dst[:at], false
				}
				if last.is(out, unsafe.Add(values, from), bytes) {
					next = putUvarint(out, next, 0)
				} else {
					next = putUvarint(out, next, uint64(bytes)+1)
					*last = text{next, bytes}
					next = putText(out, next, values, from+4, bytes)
				}
				from += bytes - 4
			case value.Uint:
				next = putUvarint(out, next, le.Uint64(word(values, from)))
			case value.Float32:
				le.PutUint32(half(out, next), le.Uint32(half(values, from)))
				next += 4
			default:
				next = putUvarint(out, next, zigzag(max(b.time-run.Clock.Time(le.Uint64(word(values, from))), 0)))
			}
			from += 8
		}
		if spare >= 8 && run != nil || next > end {
			return dst[:at], false
		}
		at, in.at, in.latest = next, size, b.time
	}
}

// is compares t with the string that follows a length, four bytes at a time from the end.
// The last step reaches to before each, and shifts that part out.
func (t *text) is(out, length unsafe.Pointer, bytes int) bool {
	same := bytes == t.bytes && bytes <= maxRepeatBytes
	for ; same && bytes > 0; bytes -= 4 {
		same = (*(*uint32)(unsafe.Add(length, bytes))^*(*uint32)(unsafe.Add(out, t.at+bytes-4)))>>(max(32-8*bytes, 0)&31) == 0
	}
	return same && !cpu.IsBigEndian
}

func putText(out unsafe.Pointer, at int, values unsafe.Pointer, from, bytes int) (end int) {
	k := 0
	for ; k+16 <= bytes; k += 16 {
		*(*[16]byte)(unsafe.Add(out, at+k)) = *(*[16]byte)(unsafe.Add(values, from+k))
	}
	for ; k < bytes; k++ {
		*(*byte)(unsafe.Add(out, at+k)) = *(*byte)(unsafe.Add(values, from+k))
	}
	return at + bytes
}
