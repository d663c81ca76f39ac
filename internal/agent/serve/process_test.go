//go:build linux

package serve

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
)

const messagesOnly = "HPCLOG_TRACE=all HPCLOG_OUTPUT=stdout?pattern={msg}"

// One goroutine moves between rings, as it does between Ps, while passes run.
func TestRingsAreMergedInTheOrderOfLogging(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := newProgram(t, t.TempDir(), 7, messagesOnly+" HPCLOG_BUFFER=8KiB").start()
		var threads []*thread
		for id := range int32(1 << seed) {
			threads = append(threads, p.newThread(id))
		}
		var want strings.Builder
		for number, on := 0, 0; number < 5000; number++ {
			if random.IntN(4) == 0 {
				on = random.IntN(len(threads))
			}
			message := fmt.Sprint(number, strings.Repeat("x", random.IntN(1<<random.IntN(11))))
			threads[on].log(record.KindPlain, record.Level(random.IntN(5)), message)
			fmt.Fprintln(&want, message)
		}
		if p.end(); p.stdout() != want.String() || p.stderr() != "" {
			t.Errorf("seed %d: stdout has %d bytes, want %d, or another order; stderr:\n%s", seed, len(p.stdout()), want.Len(), p.stderr())
		}
	}
}

func TestProcessesKeepTheirOwnSettingsAndStreams(t *testing.T) {
	d, dir := new(Node), t.TempDir()
	first := newProgram(t, dir, 7, "PMI_RANK=0 HPCLOG_TRACE=all HPCLOG_OUTPUT=stdout?pattern={rank}:{msg}").join(d)
	second := newProgram(t, dir, 8, "PMI_RANK=1 HPCLOG_OUTPUT=stdout?pattern={rank}:{msg}").join(d)
	threads := []*thread{first.newThread(7), second.newThread(8)}
	for _, thread := range threads {
		thread.info("info")
		thread.log(record.KindPlain, record.Warn, "warning")
	}
	first.end()
	// Unlike a real thread, this one has logged what was off. That must be passed over before it is turned on.
	second.sync()
	if err := second.journal.Send(journal.Command{Trace: new("all")}, 30*time.Second); err != nil {
		t.Fatal(err)
	}
	threads[1].info("later")
	if second.end(); first.stdout() != "0:info\n0:warning\n" || second.stdout() != "1:warning\n1:later\n" {
		t.Errorf("the streams have %q and %q", first.stdout(), second.stdout())
	}
}

func TestProcessesShareAFileWhoseEveryPartNamesThoseAlive(t *testing.T) {
	const env = " HPCLOG_TRACE=all HPCLOG_OUTPUT=%n.jsonl?max_size=20KB&max_files=0"
	d, dir := new(Node), t.TempDir()
	first, second := newProgram(t, dir, 7, env).join(d), newProgram(t, dir, 8, env).join(d)
	threads := []*thread{first.newThread(7), second.newThread(8)}
	for number := range 600 {
		if threads[max(number%2, number/400)].info("record"); number < 2 {
			threads[number].sync()
		} else if number == 399 {
			first.end()
		}
	}
	second.end()

	parts, _ := filepath.Glob(filepath.Join(dir, "*")) // the rotated ones come first
	records, ended := 0, 0
	for _, part := range parts {
		text := first.read(part)
		if starts := strings.Count(text, `"kind":"start"`); starts != 2-ended {
			t.Errorf("%s has %d start records after %d ends", part, starts, ended)
		}
		records, ended = records+strings.Count(text, `"record"`), ended+strings.Count(text, `"kind":"end"`)
	}
	if len(parts) < 4 || records != 600 || ended != 2 || slices.ContainsFunc(parts, func(path string) bool { return strings.Contains(filepath.Base(path), ".p") }) {
		t.Errorf("%d records and %d ends in %q", records, ended, parts)
	}
}

func TestErrorBringsOutTheFlightRecorderOnce(t *testing.T) {
	p := newProgram(t, t.TempDir(), 7, "HPCLOG_RECORD=all HPCLOG_OUTPUT=stdout?pattern={msg}").start()
	thread := p.newThread(7)
	thread.info("kept")
	thread.log(record.KindPlain, record.Error, "first")
	thread.log(record.KindPlain, record.Error, "second")
	thread.info("never shown")
	if p.end(); !strings.HasSuffix(p.stdout(), "\nkept\nflight recorder ends\nfirst\nsecond\n") {
		t.Errorf("stdout:\n%s", p.stdout())
	}
}
