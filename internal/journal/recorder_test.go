package journal

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
)

const recorderSize = 4096

func numbered(number, padding int) record.Event {
	e := record.New(record.Place{Channel: "test"}, record.Level(number%6), strings.Repeat("x", padding), record.Int("n", number))
	e.Time, e.Thread = int64(number), int32(number%7)
	return e
}

func TestRecorderKeepsTheNewestRecordsThatFit(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		memory := make([]byte, RecorderBytes(recorderSize))
		r := NewRecorder(memory, new(record.SiteCache))
		var sizes []int
		for number := range 300 {
			e := numbered(number, random.IntN([]int{10, 300, 3000}[random.IntN(3)]))
			if sizes = append(sizes, entryHeaderBytes+len(e.Site.Definition)+len(e.Values)); !r.Add(&e) {
				t.Fatalf("seed %d: record %d was refused", seed, number)
			}
			// A drain that takes over has only the memory.
			r = NewRecorder(memory, new(record.SiteCache))
			events, bytes := r.Events(nil), 0
			first := number + 1 - len(events)
			for i, got := range events {
				if n := first + i; int(got.Field("n").Int()) != n || got.Time != int64(n) || int(got.Thread) != n%7 || int(got.Level) != n%6 {
					t.Fatalf("seed %d: %+v stands where %d belongs", seed, got, n)
				}
				bytes += sizes[first+i]
			}
			if len(events) == 0 || bytes > recorderSize || first > 0 && bytes+sizes[first-1] <= recorderSize || r.Overwritten() != (first > 0) {
				t.Fatalf("seed %d: after record %d it has %d records in %d bytes", seed, number, len(events), bytes)
			}
		}
		if r.Clear(); !r.Empty() || len(r.Events(nil)) > 0 {
			t.Error("a cleared recorder has records")
		}
	}
}

func TestRecordLargerThanTheRecorderCostsNoOther(t *testing.T) {
	r := NewRecorder(make([]byte, RecorderBytes(recorderSize)), new(record.SiteCache))
	if !r.Add(new(numbered(1, 0))) || r.Add(new(numbered(2, recorderSize))) || len(r.Events(nil)) != 1 {
		t.Errorf("it has %d records", len(r.Events(nil)))
	}
}

func TestScribbledRecorderYieldsOnlyRecordsThatCanBeFormatted(t *testing.T) {
	formatted := 0
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		memory := make([]byte, RecorderBytes(recorderSize))
		r := NewRecorder(memory, new(record.SiteCache))
		for number := range 60 {
			r.Add(new(numbered(number, random.IntN(20))))
		}
		for range 10 {
			memory[random.IntN([]int{headerBytes, len(memory)}[min(seed%5, 1)])] = byte(random.Uint32())
		}
		r.Add(new(numbered(60, 0)))
		for _, e := range r.Events(nil) {
			if e.Message(); e.Level > record.Fatal { // values that do not match their site would panic
				t.Fatalf("seed %d: level %d", seed, e.Level)
			}
			formatted++
		}
	}
	if formatted == 0 {
		t.Error("no record has outlived any scribble")
	}
}
