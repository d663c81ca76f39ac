//go:build linux

package drain

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/hlog"
)

// floodedLog lets three threads log a round of records before each pass. It returns
// the messages that are in the files, and how many of the passes have packed.
func floodedLog(t *testing.T, output string, rounds int, round func(threads []*thread)) (p *program, messages []string, packed int) {
	p = newProgram(t, "HPCLOG_TRACE=all=info HPCLOG_OUTPUT="+output)
	threads := []*thread{p.newThread(7), p.newThread(8), p.newThread(9)}
	for _, thread := range threads {
		thread.log(record.KindPlain, record.Debug, "not written")
	}
	p.Pass()
	p.Pipeline.OpenOutputs()
	for range rounds {
		round(threads)
		p.Pass()
		if p.packing.batch != nil {
			packed, p.packing.batch = packed+1, nil
		}
	}
	p.ReportDamage()
	p.Pipeline.End(true)
	paths, _ := filepath.Glob(filepath.Join(p.dir, "*")) // the rotated ones come first
	for _, path := range paths {
		for _, e := range hlog.DecodeAll([]byte(p.read(path))) {
			if e.Site.Channel == "test" {
				messages = append(messages, fmt.Sprint(e.Thread, " ", e.Level, " ", e.Message()))
			}
		}
	}
	return p, messages, packed
}

func TestPackedFloodIsWrittenAsAnyOther(t *testing.T) {
	for seed, output := range []string{"run.hlog", "run.hlog?max_size=300KB", "run.hlog?max_size=20KB", "run.hlog?level=info", "run.hlog?compress=true"} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		var want []string
		_, got, packed := floodedLog(t, output, 12, func(threads []*thread) {
			thread := threads[0]
			for range 1000 + random.IntN(6000) {
				level, message := record.Info, strings.Repeat("ab", random.IntN(4))+fmt.Sprint(random.IntN(2))
				switch odd := random.IntN(9000); {
				case odd == 0:
					level = record.Error
				case odd == 1:
					level = record.Debug
				case odd == 2:
					message = strings.Repeat("x", 100<<10)
				case odd < 200:
					level = record.Warn
				case odd < 900:
					thread = threads[random.IntN(len(threads))]
				}
				if thread.log(record.KindPlain, level, message); level > record.Debug {
					want = append(want, fmt.Sprint(thread.id, " ", level, " ", message))
				}
			}
		})
		if !slices.Equal(got, want) || (packed > 0) == strings.Contains(output, "level") {
			t.Errorf("%s: %d records of %d, or other ones, in %d packed passes", output, len(got), len(want), packed)
		}
	}
}

func TestDamagedRecordInAPackedFloodCostsNoOther(t *testing.T) {
	p, got, packed := floodedLog(t, "run.hlog", 3, func(threads []*thread) {
		for number := range 3000 {
			at, _ := threads[0].writer.Room()
			if threads[0].info("record"); number == 2000 {
				binary.LittleEndian.PutUint32((*[24]byte)(at)[record.HeaderBytes:], 1<<31)
			}
		}
	})
	if len(got) != 3*2999 || packed != 3 || !strings.Contains(p.stderr(), "3 records lost") {
		t.Errorf("%d records in %d packed passes; stderr: %s", len(got), packed, p.stderr())
	}
}
