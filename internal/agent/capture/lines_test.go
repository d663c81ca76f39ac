package capture

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
)

func TestLinesDoNotDependOnHowTheStreamIsCut(t *testing.T) {
	const ours = "[solver][2026-01-01T00:00:00.000000Z][r0 t1][info] [ a.c:1 ] two\n\tlines\nhpclog run: a message"
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var stream string
		var want, got []string
		for range random.IntN(20) {
			line := []string{"", "step 1", "[not ours]", "\xff\x00", strings.Repeat("long ", 100), ours}[random.IntN(6)]
			if stream += line + []string{"\n", "\r\n"}[random.IntN(2)]; line != ours {
				want = append(want, line)
			}
		}
		stream, want = stream+"unfinished", append(want, "unfinished")
		l := lines{channel: record.StdoutChannel}
		l.describe(new(record.Process), nil, false)
		for rest := stream; rest != ""; {
			n := 1 + random.IntN(min(len(rest), 200))
			l.add(0, []byte(rest[:n]))
			rest = rest[n:]
		}
		l.endLine()
		for _, e := range l.events {
			got = append(got, e.Message())
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q gave %q", stream, got)
		}
	}
}
