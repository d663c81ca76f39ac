package hlog

import (
	"encoding/binary"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record/value"
)

// The code in this file limits how fast a program can log, so it avoids bounds checks and function
// calls. That is safe because an event's values match its site, and the caller has made room.

// text is a string among the values of an earlier event.
type text struct {
	values        unsafe.Pointer
	offset, bytes int
}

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

func putValues(out unsafe.Pointer, at int, kinds []value.Kind, in unsafe.Pointer, recent *[repeatSlots]text) (end int) {
	le, from := binary.LittleEndian, 0
	for i, kind := range kinds {
		switch {
		case kind == value.Int || kind == value.Duration:
			at, from = putUvarint(out, at, zigzag(int64(le.Uint64(word(in, from))))), from+8
		case kind == value.Float:
			le.PutUint64(word(out, at), le.Uint64(word(in, from)))
			at, from = at+8, from+8
		case kind.IsText():
			// Compare four bytes at a time from the end. The last step may
			// reach into the 4-byte length before each string.
			last, bytes := &recent[uint(i)%repeatSlots], int(le.Uint32(half(in, from)))
			same := bytes == last.bytes && bytes <= maxRepeatBytes
			for k := bytes; same && k > 0; k -= 4 {
				same = le.Uint32(half(in, from+k)) == le.Uint32(half(last.values, last.offset+k))
			}
			if same {
				at = putUvarint(out, at, 0)
			} else {
				*last, at = text{in, from, bytes}, putUvarint(out, at, uint64(bytes)+1)
				k := 0
				for ; k+8 <= bytes; k += 8 {
					le.PutUint64(word(out, at+k), le.Uint64(word(in, from+4+k)))
				}
				for ; k < bytes; k++ {
					*(*byte)(unsafe.Add(out, at+k)) = *(*byte)(unsafe.Add(in, from+4+k))
				}
				at += bytes
			}
			from += 4 + bytes
		case kind == value.Float32:
			le.PutUint32(half(out, at), le.Uint32(half(in, from)))
			at, from = at+4, from+8
		default:
			at, from = putUvarint(out, at, le.Uint64(word(in, from))), from+8
		}
	}
	return at
}
