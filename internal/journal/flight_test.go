//go:build linux

package journal

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

func newFlightRing(bytes int) (*Writer, *FlightRing) {
	shared := ring{new(Ring), make([]byte, bytes)}
	return &Writer{ring: shared, control: new(Control)}, &FlightRing{ring: shared}
}

// numbersOf wants whole records of putRecord, without a gap. It returns the first number, and the one after the last.
func numbersOf(t *testing.T, f *Flight) (first, end uint64) {
	t.Helper()
	for i, raw := range f.Records() {
		number := binary.LittleEndian.Uint64(raw[8:])
		if i == 0 {
			first = number
		}
		if end = number + 1; f.Damaged || number != first+uint64(i) || bytes.Count(raw[record.HeaderBytes:], []byte{byte(number)}) != len(raw)-record.HeaderBytes {
			t.Fatalf("record %d from %d on is number %d: %x", i, first, number, raw)
		}
	}
	return first, end
}

func TestFlightRingGivesItsNewestRecordsOnce(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, r := newFlightRing(settings.MinRingBytes << (seed % 4))
		start := uint64(1<<64 - 64<<10 - 1000*RecordUnit) // both halves of the head wrap
		w.head, w.shared.Head, w.shared.Tail = start, start, start
		var next, dumped uint64
		for range 200 {
			for range random.IntN([]int{3, 50, 2000}[random.IntN(3)]) {
				if written, _ := putRecord(w, record.HeaderBytes+random.IntN(12)*8, next); !written {
					t.Fatalf("seed %d: the ring refuses a record", seed)
				}
				next++
			}
			f := r.Copy()
			first, end := numbersOf(t, f)
			kept := len(bytes.Join(f.Records(), nil))
			if r.Empty() != (next == dumped) || next > dumped && (end != next || first < dumped || first > dumped && (!f.Overwritten || kept < len(w.data)*2/3)) {
				t.Fatalf("seed %d: of %d to %d, the copy has %d to %d in %d bytes", seed, dumped, next, first, end, kept)
			}
			taken := random.IntN(2*len(f.Records()) + 1)
			taken = min(taken, len(f.Records()))
			f.Forget(taken)
			dumped = next - uint64(len(f.Records())-taken)
		}
	}
}

func TestFlightRingIsCopiedWhileItIsOverwritten(t *testing.T) {
	w, r := newFlightRing(64 << 10)
	var stop atomic.Bool
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop.Store(true)
	writing.Go(func() {
		for number := uint64(0); !stop.Load(); number++ {
			putRecord(w, record.HeaderBytes+int(number%31)*16, number)
		}
	})
	for full := 0; full < 3000; {
		if first, end := numbersOf(t, r.Copy()); first > 0 && end > first {
			full++
		}
	}
}

func TestFlightRingStandsStillWhileASyncIsOwed(t *testing.T) {
	w, r := newFlightRing(settings.MinRingBytes)
	putRecord(w, 32, 0)
	w.control.SyncAsked++
	for number := range uint64(1000) {
		putRecord(w, 32, 1+number)
	}
	if first, end := numbersOf(t, r.Copy()); first != 0 || end != MinFlightPartBytes/32 {
		t.Errorf("the ring has %d to %d", first, end)
	}
}

func TestScribbledFlightRingIsReadWithoutAPanic(t *testing.T) {
	damaged := 0
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, r := newFlightRing(settings.MinRingBytes)
		for number := range uint64(200) {
			putRecord(w, 32, number)
		}
		cursor := []*uint64{&w.shared.Head, &w.shared.Tail, new(uint64)}[seed%3]
		*cursor ^= random.Uint64() >> random.IntN(64)
		for at, n := random.IntN(3800), random.IntN(200); n > 0; at, n = at+1, n-1 {
			w.data[at] = byte(random.Uint32())
		}
		f := r.Copy()
		if f.Forget(len(f.Records()) / 2); f.Damaged {
			damaged++
		}
		if seed%3 == 2 && len(f.Records()) < 80 {
			t.Fatalf("seed %d: only %d records are left", seed, len(f.Records()))
		}
	}
	if damaged == 0 {
		t.Error("no scribble was noticed")
	}
}
