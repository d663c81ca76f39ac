package device

import (
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record"
)

// kernel writes as hpclog_device.h does. It has one statement, with one integer.
type kernel []uint32

func newKernel() (kernel, *Reader) {
	const text, place = "step\x1fsolver\x1fa.cl\x1f\x1fcell %d", 12<<3 | uint32(record.Info)
	k := make(kernel, Bytes/4)
	memory := unsafe.Slice((*byte)(unsafe.Pointer(&k[0])), Bytes)
	copy(memory[4*(Sites+StatementText):], text)
	k[Sites+StatementPlace], k[Sites+StatementKey] = place, hashText(place, text)|1
	return k, NewReader(memory)
}

func (k kernel) begin() (ticket uint32) { k[Head]++; return k[Head] - 1 }

func (k kernel) finish(ticket, value uint32) {
	words := k[Records+ticket%RecordCount*RecordWords:][:RecordWords]
	words[RecordShape], words[RecordKinds], words[RecordTicket], words[RecordValues] = 1<<20|1<<16, KindInteger, ticket, value
	words[RecordSum] = 1
	for _, word := range words[1:] {
		words[RecordSum] = mix(words[RecordSum], word)
	}
}

func TestUnfinishedRecordHoldsItsRoomAndCountsAsLostAtTheEnd(t *testing.T) {
	k, r := newKernel()
	k.finish(k.begin(), 7)
	k.begin()
	k.finish(k.begin(), 9)
	events, _ := r.Read(false)
	r.Release()
	if len(events) != 2 || events[1].Message() != "(0|0)-(0|0): cell 9" || events[1].Site.Line != 12 || k[Tail] != 1 || r.Lost != 0 {
		t.Fatalf("%d records, the tail at %d, %d lost", len(events), k[Tail], r.Lost)
	}
	events, _ = r.Read(true)
	if r.Release(); len(events) != 0 || k[Tail] != 3 || r.Lost != 1 {
		t.Errorf("%d more records, the tail at %d, %d lost", len(events), k[Tail], r.Lost)
	}
}

func TestStrayWritesMakeNoRecord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		k, r := newKernel()
		for range 4 {
			k.finish(k.begin(), 7)
		}
		k[Records+random.IntN(4*RecordWords)] ^= 1 << random.IntN(32)
		if events, _ := r.Read(true); len(events) != 3 || r.Lost != 1 {
			t.Fatalf("%d records, %d lost", len(events), r.Lost)
		}
	}
}
