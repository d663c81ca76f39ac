//go:build linux

package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

func newRing(bytes int) (*Writer, *Reader) {
	shared := ring{new(Ring), make([]byte, bytes)}
	return &Writer{ring: shared}, &Reader{ring: shared, trusted: true}
}

// putRecord writes a record of that size, whose tick is its number and whose values repeat the number's low byte.
func putRecord(w *Writer, size int, number uint64) (written, wakes bool) {
	if w.Reserve(size) == nil {
		if ok, crowded := w.MakeRoom(size); !ok {
			return false, false
		} else if crowded {
			wakes = true
		}
	}
	out := unsafe.Slice((*byte)(w.Reserve(size)), size)
	binary.LittleEndian.PutUint64(out, uint64(record.NewHeader(size, record.Level(number%6), uint32(number%1000), 4242)))
	binary.LittleEndian.PutUint64(out[8:], number)
	copy(out[record.HeaderBytes:], bytes.Repeat([]byte{byte(number)}, size))
	w.Commit(size)
	return true, wakes
}

func randomSize(random *rand.Rand, ringBytes int) int {
	most := []int{64, 64, 512, ringBytes/2 - record.HeaderBytes}[random.IntN(4)]
	return record.HeaderBytes + random.IntN(most/8+1)*8
}

func TestRingIsAQueueOfWholeRecords(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, r := newRing(settings.MinRingBytes)
		// The cursors wrap at 4 GiB of bytes.
		start := uint64(1<<32 - 64<<10)
		w.head, w.shared.Head, w.shared.Tail, r.head, r.tail = start, start, start, start, start
		var sizes []int
		next := 0
		for range 5000 {
			if size := randomSize(random, len(w.data)); random.IntN(3) > 0 {
				if written, _ := putRecord(w, size, uint64(len(sizes))); written {
					sizes = append(sizes, size)
				} else if next == len(sizes) && r.tail == w.shared.Tail && r.tail == w.head {
					t.Fatalf("seed %d: an empty ring refuses %d bytes", seed, size)
				}
				continue
			}
			if r.Refresh(); r.Waiting() != len(sizes)-next {
				t.Fatalf("seed %d: %d records wait, want %d", seed, r.Waiting(), len(sizes)-next)
			}
			for n := random.IntN(8); n > 0 && r.Peek(); n, next = n-1, next+1 {
				header := fmt.Sprint(r.Tick, int(r.Level()), r.Site(), r.Thread())
				if want := bytes.Repeat([]byte{byte(next)}, sizes[next]-record.HeaderBytes); header != fmt.Sprint(next, next%6, next%1000, 4242) || !bytes.Equal(r.Take(), want) {
					t.Fatalf("seed %d: record %d reads as %s, or has other values", seed, next, header)
				}
			}
			r.Release()
		}
		if next < 500 || r.Lost > 0 || r.Damaged() {
			t.Fatalf("seed %d: %d records were read and %d lost", seed, next, r.Lost)
		}
	}
}

func TestRecordsThatAreNotReleasedStayForTheNextReader(t *testing.T) {
	w, r := newRing(settings.MinRingBytes)
	count := 0
	for written := true; written; count++ {
		written, _ = putRecord(w, 64, uint64(count))
	}
	for r.Refresh(); r.Peek(); {
		r.Take()
	}
	if written, _ := putRecord(w, 64, 0); written {
		t.Error("the writer got room that was not released")
	}
	successor := &Reader{ring: r.ring}
	if successor.Refresh(); successor.Waiting() != count-1 {
		t.Errorf("%d records wait, want %d", successor.Waiting(), count-1)
	}
}

func TestEachScribbledRecordIsReadOrCounted(t *testing.T) {
	everLost := false
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, r := newRing(settings.MinRingBytes)
		const count = 50
		for number := range uint64(count) {
			putRecord(w, record.HeaderBytes+random.IntN(6)*8, number)
		}
		for at, n := random.IntN(1500), random.IntN(200); n > 0; at, n = at+1, n-1 {
			w.data[at] = byte(random.Uint32())
		}
		read := 0
		for r.Refresh(); r.Peek(); read++ {
			r.Take()
		}
		if everLost = everLost || r.Lost > 0; read+r.Lost != count {
			t.Fatalf("seed %d: %d records read and %d lost, of %d", seed, read, r.Lost, count)
		}
		r.Release()
		if putRecord(w, 32, 777); r.Refresh() == 0 || !r.Peek() || r.Tick != 777 {
			t.Fatalf("seed %d: the record after the damage is not read", seed)
		}
	}
	if !everLost {
		t.Error("no scribble has hit a header")
	}
}

// Each vector is a record's size and the drain's tail at that moment. Both
// writers must give the same answers, and leave the same bytes in the ring.
func TestCAndGoWritersAgree(t *testing.T) {
	program := filepath.Join(t.TempDir(), "writer")
	library, _ := filepath.Glob("../../cgoexport/*.c")
	if out, err := exec.Command("cc", append(library, "testdata/writer.c", "-pthread", "-o", program)...).CombinedOutput(); err != nil {
		t.Fatalf("cc: %v\n%s", err, out)
	}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, r := newRing(settings.MinRingBytes << (seed % 3))
		arguments, answers := []string{fmt.Sprint(len(w.data))}, []string{"true false", "false false", "true true"}
		if seed >= 8 {
			w.control, arguments, answers = new(Control), append(arguments, "flight"), answers[:2]
		}
		var vectors, want strings.Builder
		for number := range uint64(5000) {
			if random.IntN(5) == 0 {
				r.Refresh()
				for n := random.IntN(12); n > 0 && r.Peek(); n-- {
					r.Take()
				}
			}
			if r.Release(); random.IntN(100) == 0 {
				w.shared.Tail = random.Uint64() // a stray write
			}
			size := randomSize(random, len(w.data))
			fmt.Fprintln(&vectors, size, w.shared.Tail)
			written, wakes := putRecord(w, size, number)
			fmt.Fprintln(&want, written, wakes, w.shared.Head)
		}
		fmt.Fprintf(&want, "%x\n", w.data)
		for _, answer := range answers {
			if !strings.Contains(want.String(), answer) {
				t.Errorf("seed %d: no vector gets the answer %q", seed, answer)
			}
		}

		c := exec.Command(program, arguments...)
		c.Stdin = strings.NewReader(vectors.String())
		out, err := c.Output()
		got := strings.Split(string(out), "\n")
		for i, line := range strings.Split(want.String(), "\n") {
			if err != nil || got[i] != line {
				t.Fatalf("seed %d, vector %d (%v):\n C: %.80s\nGo: %.80s", seed, i, err, got[i], line)
			}
		}
	}
}
