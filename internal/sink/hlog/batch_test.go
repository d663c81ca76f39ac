package hlog

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sys"
)

// nanoseconds takes a tick for the time since 1e18.
func nanoseconds() *sys.TickConverter {
	clock := sys.NewTickConverter(sys.Anchor{Wall: 1e18}, sys.Anchor{Wall: 1e18})
	clock.Advance(sys.Anchor{Tick: 1e9, Monotonic: 1e9, Wall: 1e18 + 1e9})
	return clock
}

func appendRaw(raw []byte, e *record.Event) []byte {
	size := (record.HeaderBytes + len(e.Values) + 7) &^ 7
	raw = binary.LittleEndian.AppendUint64(raw, uint64(record.NewHeader(size, e.Level, uint32(e.Site.Line), e.Thread)))
	raw = append(binary.LittleEndian.AppendUint64(raw, uint64(e.Time-1e18)), e.Values...)
	return append(raw, make([]byte, -len(raw)&7)...)
}

func TestRunsComeBackOrAreRefusedWhereTheyAreDamaged(t *testing.T) {
	refused := 0
	for seed := range uint64(300) {
		random, process := rand.New(rand.NewPCG(seed, 2)), &record.Process{Host: "n01"}
		var events []record.Event
		var raw []byte
		for _, e := range randomEvents(seed, 60) {
			for range 1 + random.IntN(5) {
				e.Time, e.Process = 1e18+int64(len(raw)), process
				events, raw = append(events, e), appendRaw(raw, &e)
			}
		}
		whole := len(raw)
		if seed%3 > 0 {
			whole = random.IntN(len(raw) - 8)
			binary.LittleEndian.PutUint64(raw[whole:], random.Uint64()>>random.IntN(64))
		}
		batch := Batch{Compress: seed%2 == 0}
		at, before := 0, 0
		for batch.Records < len(events) && len(raw)-at >= record.HeaderBytes {
			bytes, _ := batch.AddRun(&Run{Raw: raw[at:], Most: len(events) - batch.Records, Last: 1e9, Clock: nanoseconds(), Statement: events[batch.Records].Site, Site: events[batch.Records].Site, Process: process})
			if at += bytes; at <= whole {
				before = batch.Records
			}
			if bytes == 0 {
				refused++
				break
			}
		}
		got := DecodeAll(batch.Finish())
		if len(got) != batch.Records || !slices.Equal(describe(got[:before]), describe(events[:before])) || seed%3 == 0 && before != len(events) {
			t.Fatalf("seed %d: %d of %d records, of which %d before the damage, or other ones", seed, len(got), len(events), before)
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestTimedRunStoresDurations(t *testing.T) {
	e := record.New(record.Place{Channel: "mpi"}, record.Debug, "call", record.Int(record.DurationKey, 0))
	e.Time, e.Values = 1e18+5000, value.AppendNumber(value.AppendText(nil, "call"), 4300)
	var batch Batch
	batch.AddRun(&Run{Raw: appendRaw(nil, &e), Most: 1, Last: 1e9, Clock: nanoseconds(), Statement: &record.Site{Gaps: e.Site.Gaps, Timed: true}, Site: e.Site, Process: new(record.Process)})
	if got := DecodeAll(batch.Finish()); len(got) != 1 || got[0].Field(record.DurationKey).Int() != 700 || batch.Latest != e.Time {
		t.Errorf("the batch has %v", describe(got))
	}
}
