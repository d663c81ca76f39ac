package hlog

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// randomEvents has every kind of field, in a few dozen sites.
func randomEvents(seed uint64, count int) (events []record.Event) {
	random := rand.New(rand.NewPCG(seed, 0))
	processes := []*record.Process{{Rank: 0, Host: "n01", PID: 7}, {Rank: 4095, Host: "n\n2", PID: 1 << 22}}
	texts := []string{"", "cg", Magic, "\xff\x00", "abcdef", "abcdeF", "abcdefghijklmn", "abcdefgHijklmn", "abcdefghijklmN", strings.Repeat("a", maxRepeatBytes), strings.Repeat("a", maxRepeatBytes+1)}
	var sites []*record.Site
	for line := range 30 {
		var fields []record.Field
		for range random.IntN(2 * repeatSlots) {
			fields = append(fields, record.Field{Key: "k" + texts[random.IntN(4)], Kind: value.Kind(1 + random.IntN(9))})
		}
		kind := []record.Kind{record.KindPlain, record.KindCrash, record.KindCall}[line%3]
		sites = append(sites, record.MessageSite(record.Place{Channel: "test", File: "a.c", Function: "f", Line: line}, kind, fields))
	}
	time := int64(1.8e18)
	for range count {
		time += random.Int64N(2000) - 500
		e := record.Event{Time: time, Site: sites[random.IntN(len(sites))], Process: processes[len(events)/400%2], Thread: random.Int32N(3), Level: record.Level(random.IntN(6))}
		for _, kind := range e.Site.ValueKinds {
			if number := uint64(int64(random.Uint64()) >> random.IntN(64)); kind.IsText() {
				e.Values = value.AppendText(e.Values, texts[random.IntN(len(texts))])
			} else if kind == value.Float32 {
				e.Values = value.AppendNumber(e.Values, uint64(uint32(number)))
			} else {
				e.Values = value.AppendNumber(e.Values, number)
			}
		}
		if len(events) > 0 && random.IntN(3) == 0 {
			e = events[len(events)-1]
		}
		events = append(events, e)
	}
	return events
}

func describe(events []record.Event) (texts []string) {
	for _, e := range events {
		texts = append(texts, fmt.Sprintf("%d %q %v %d %d %q", e.Time, e.Site.Definition, *e.Process, e.Thread, e.Level, e.Values))
	}
	return texts
}

func splitBlocks(data []byte) (blocks [][]byte) {
	for len(data) > 0 {
		size := HeaderBytes + ParseHeader(data).Payload
		blocks, data = append(blocks, data[:size]), data[size:]
	}
	return blocks
}

func TestEventsComeBackWhateverTheLimitOfEachWrite(t *testing.T) {
	for seed := range uint64(10) {
		random, events, encoder := rand.New(rand.NewPCG(seed, 1)), randomEvents(seed, 1000), NewEncoder(seed%2 == 0)
		var file []byte
		for rest := events; len(rest) > 0; {
			limit := random.IntN(1 << random.IntN(18))
			data, n := encoder.Encode(nil, rest, limit)
			if len(data) > limit || (n == 0) != (len(data) == 0) {
				t.Fatalf("seed %d: %d events in %d bytes, for a limit of %d", seed, n, len(data), limit)
			}
			file, rest = append(file, data...), rest[n:]
		}
		if !slices.Equal(describe(DecodeAll(file)), describe(events)) {
			t.Fatalf("seed %d: the events differ", seed)
		}
	}
}

func TestLostBlockCostsNoOther(t *testing.T) {
	data, _ := NewEncoder(false).Encode(nil, randomEvents(1, 1300), math.MaxInt)
	blocks, all := splitBlocks(data), describe(DecodeAll(data))
	if len(blocks) < 4 {
		t.Fatalf("only %d blocks", len(blocks))
	}
	for lost := range blocks {
		from, to := len(DecodeAll(slices.Concat(blocks[:lost]...))), len(DecodeAll(slices.Concat(blocks[:lost+1]...)))
		if got := describe(DecodeAll(slices.Concat(slices.Concat(blocks[:lost], blocks[lost+1:])...))); !slices.Equal(got, slices.Concat(all[:from], all[to:])) {
			t.Errorf("without block %d, %d of %d events are left", lost, len(got), len(all)-(to-from))
		}
	}
}

func TestEveryChangedBitIsNoticed(t *testing.T) {
	block, _ := NewEncoder(false).Encode(nil, randomEvents(1, 2), math.MaxInt)
	for bit := range 8 * len(block) {
		block[bit/8] ^= 1 << (bit % 8)
		if len(DecodeAll(block)) > 0 {
			t.Fatalf("bit %d goes unnoticed", bit)
		}
		block[bit/8] ^= 1 << (bit % 8)
	}
}

func TestIndexTellsWhatABlockHolds(t *testing.T) {
	data, _ := NewEncoder(true).Encode(nil, randomEvents(3, 1300), math.MaxInt)
	events, decoder := DecodeAll(data), Decoder{Shared: new(record.SiteCache)}
	for _, block := range splitBlocks(data) {
		front := block[:FrontBytes(block)]
		index := decoder.ReadIndex(front)
		earliest, latest, highest, lines := int64(math.MaxInt64), int64(0), record.Trace, map[int]bool{}
		for _, e := range events[:index.Records] {
			earliest, latest, highest, lines[e.Site.Line] = min(earliest, e.Time), max(latest, e.Time), max(highest, e.Level), true
		}
		if !Sealed(front, block[len(block)-SealBytes:]) || index.Earliest != earliest || index.Latest != latest || *index.Process != *events[0].Process ||
			!index.HasFrom(highest) || index.HasFrom(highest+1) || len(index.Sites) != len(lines) || !lines[index.Sites[0].Site.Line] {
			t.Errorf("%+v", index)
		}
		events = events[index.Records:]
	}
	if len(events) > 0 {
		t.Errorf("no index counts %d events", len(events))
	}
}

// The reader also decodes the last block of a file that is cut, which has no checksum to go by.
func TestCutBlockYieldsItsWholeSlices(t *testing.T) {
	events := randomEvents(2, 10)
	block, _ := NewEncoder(false).Encode(nil, events, math.MaxInt)
	want, most, counts := describe(events), 0, []int(nil)
	for size := HeaderBytes; size <= len(block); size++ {
		decoder := Decoder{Shared: new(record.SiteCache)}
		decoder.Begin(block[:size], nil)
		var got []record.Event
		for e := (record.Event{}); decoder.Next(&e) == nil; {
			got = append(got, e.Clone())
		}
		if len(got) < most || !slices.Equal(describe(got), want[:len(got)]) {
			t.Fatalf("cut at %d: %d events after %d, or other ones", size, len(got), most)
		}
		most, counts = len(got), append(counts, len(got))
	}
	if !slices.Equal(slices.Compact(counts), []int{0, 4, 8, 10}) {
		t.Errorf("it has had %v events", slices.Compact(counts))
	}
}
