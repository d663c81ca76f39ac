package diff

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/job/store"
)

// story writes the text log of a made-up run. Each record comes a millisecond after the one before.
type story struct {
	// isB gives it other times and ids.
	isB         bool
	size        int
	log, flight strings.Builder
	inFlight    bool
	ticks       int
	// place is that of the last record of the program.
	file, place string
	ends        map[int]string
}

func newStory(isB bool, size int) *story {
	s := &story{isB: isB, size: size, file: "app.c", ends: map[int]string{}}
	for rank := range size {
		s.start(rank, "")
	}
	return s
}

func (s *story) pid(rank int) int { return map[bool]int{false: 10_000, true: 50_000}[s.isB] + 8*rank }

func (s *story) time(ticks int) string {
	return time.Unix(1.8e9+int64(s.pid(0)), int64(ticks)*1e6).UTC().Format("2006-01-02T15:04:05.000000Z")
}

func (s *story) write(rank, thread int, channel, level, place, text string) {
	to := &s.log
	if s.ticks++; s.inFlight {
		to = &s.flight
	}
	fmt.Fprintf(to, "[%s][%s][r%d t%d][%s] [ %s ] %s\n", channel, s.time(s.ticks), rank, s.pid(rank)+thread, level, place, text)
}

func (s *story) own(rank int, text string) { s.write(rank, 0, "hpclog", "info", "hpclog:0", text) }

func (s *story) start(rank int, more string) {
	s.own(rank, fmt.Sprintf("start\tjob=\"7\" rank=%d size=%d host=n1 pid=%d command=./app began=%s parent=2 wrapper=%d launcher=2 role=rank user=0 node=true%s _kind=start",
		rank, s.size, s.pid(rank), s.time(0), s.pid(rank)-1, more))
}

func (s *story) sayAs(rank, thread int, layout string, values ...any) {
	s.place = fmt.Sprint(s.file, ":", s.pid(0)/1000+len(layout))
	s.write(rank, thread, "solver", "info", s.place, fmt.Sprintf(layout, values...))
}

func (s *story) say(rank int, layout string, values ...any) { s.sayAs(rank, 0, layout, values...) }

func (s *story) print(rank int, layout string, values ...any) {
	s.write(rank, 0, "stdout", "info", "hpclog:0", fmt.Sprintf(layout, values...)+"\t_kind=output")
}

// dump logs into a flight recorder that has overwritten older records.
func (s *story) dump(rank int, records func()) {
	s.inFlight = true
	s.start(rank, "")
	s.own(rank, "flight recorder begins\treason=crash overwritten=true _kind=flight_begin")
	records()
	s.own(rank, "flight recorder ends\t_kind=flight_end")
	s.inFlight = false
}

func (s *story) crash(rank int) {
	s.write(rank, 0, "crash", "fatal", "app.c:99", "rank on n1: got SIGSEGV\tsignal=SIGSEGV _kind=crash")
	s.ends[rank] = "signal=SIGSEGV whole_task=false"
}

// inB returns the second value in run B.
func inB[T any](s *story, holds bool, usual, other T) T {
	if s.isB && holds {
		return other
	}
	return usual
}

func (s *story) open(t *testing.T) *store.Logs {
	t.Helper()
	for rank := range s.size {
		if end, isSet := s.ends[rank]; !isSet {
			s.own(rank, "end\tstatus=0 _kind=end")
		} else if end != "" {
			s.own(rank, "end\t"+end+" _kind=end")
		}
	}
	folder := t.TempDir()
	for name, text := range map[string]string{"run.log": s.log.String(), "run.flight.log": s.flight.String()} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	logs, err := store.Open(t.Context(), store.Input{Paths: []string{folder}})
	if err != nil {
		t.Fatal(err)
	}
	return logs
}

func compareStories(t *testing.T, a, b *story, options Options) *Result {
	t.Helper()
	result, err := Compare(t.Context(), [2]*store.Logs{a.open(t), b.open(t)}, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// compareRuns tells the story twice.
func compareRuns(t *testing.T, size int, options Options, tell func(*story)) *Result {
	t.Helper()
	a, b := newStory(false, size), newStory(true, size)
	tell(a)
	tell(b)
	return compareStories(t, a, b, options)
}

func (r *Result) want(t *testing.T, outcome string, patterns ...string) {
	t.Helper()
	if r.Outcome != outcome {
		t.Errorf("the outcome is %s, want %s:\n%s", r.Outcome, outcome, r.Text())
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(r.Text()) {
			t.Errorf("%q is not in:\n%s", pattern, r.Text())
		}
	}
}
