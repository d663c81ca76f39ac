//go:build linux

package drain

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

func TestHistoryOfContextsIsRightOrSilent(t *testing.T) {
	site, _ := record.NewSite(record.Statement{Syntax: record.SyntaxLiteral, Kind: record.KindContext, Keys: []record.Key{{Name: "n", Kind: value.Int}}})
	random, memory := rand.New(rand.NewPCG(33, 0)), make([]byte, journal.RecorderBytes(8<<10))
	c := &contexts{current: map[int32]*record.Event{}, history: journal.NewRecorder(memory, new(record.SiteCache))}
	const threads, ticks, recent = 5, 3000, 30
	truth := make([][threads]uint64, ticks) // 0 for no context
	for tick := uint64(1); tick < ticks; tick++ {
		thread := int32(min(random.ExpFloat64()/2, threads-1)) // the last ones seldom change
		truth[tick] = truth[tick-1]
		if random.IntN(8) == 0 {
			truth[tick][thread] = 0
			c.set(thread, tick, noContext, nil)
			c.tidy()
		} else {
			truth[tick][thread] = tick
			c.set(thread, tick, site, value.AppendNumber(nil, tick))
		}
		for range 5 {
			thread, then := random.Int32N(threads), tick-random.Uint64N(min(tick, []uint64{recent, ticks}[random.IntN(2)]))
			var got uint64
			if found := c.recall(thread, then); found != nil {
				got = binary.LittleEndian.Uint64(found.Values)
			}
			if want := truth[then][thread]; got != want && (got != 0 || tick-then < recent) {
				t.Fatalf("at %d, thread %d had %d at %d, and not %d", tick, thread, want, then, got)
			}
		}
	}
}
