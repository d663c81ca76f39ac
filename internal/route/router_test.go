package route

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/custom"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/sinks"
)

// testSink keeps the messages of the program's records. It calls before, if set, ahead of each write.
type testSink struct {
	before   func() error
	messages []string
}

func (s *testSink) Write(records []sinks.Record) error {
	if s.before != nil {
		if err := s.before(); err != nil {
			return err
		}
	}
	for _, r := range records {
		if r.Channel != record.OwnChannel {
			s.messages = append(s.messages, r.Message)
		}
	}
	return nil
}

func (*testSink) Flush() error { return nil }
func (*testSink) Close() error { return nil }

type memoryStore struct {
	sync.Mutex
	files map[string][]byte
}

func (s *memoryStore) Names() []string {
	s.Lock()
	defer s.Unlock()
	return slices.Sorted(maps.Keys(s.files))
}

func (s *memoryStore) Append(name string, data []byte) error {
	s.Lock()
	defer s.Unlock()
	s.files[name] = append(s.files[name], data...)
	return nil
}

func (s *memoryStore) Read(name string) ([]byte, error) {
	s.Lock()
	defer s.Unlock()
	return s.files[name], nil
}

func (s *memoryStore) Remove(name string) {
	s.Lock()
	defer s.Unlock()
	delete(s.files, name)
}

// process is the options of a router, with its streams and files in a folder.
type process struct {
	Options
	dir string
}

func newProcess(t *testing.T, outputs string) *process {
	t.Helper()
	dir := t.TempDir()
	origin := settings.NewOrigin(nil, dir, 7, []string{"app"})
	p := &process{Options{Origin: origin, Process: origin.Process(), Shared: new(Shared), Wait: settings.DefaultWait, Beat: func() {}}, dir}
	stdout, outErr := os.Create(filepath.Join(dir, "stdout"))
	stderr, errErr := os.Create(filepath.Join(dir, "stderr"))
	var err error
	if p.Outputs, err = settings.ParseOutputs(outputs, origin); cmp.Or(outErr, errErr, err) != nil {
		t.Fatal(outErr, errErr, err)
	}
	t.Cleanup(func() { _, _ = stdout.Close(), stderr.Close() })
	p.Streams = sys.Streams{Stdout: &stdout, Stderr: &stderr}
	return p
}

func (p *process) add(name string, s *testSink, filter settings.Filter) *testSink {
	p.Sinks = append(p.Sinks, Sink{Name: name, Writer: custom.Keep(s), Filter: filter})
	return s
}

func (p *process) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(p.dir, name))
	return string(text)
}

func (p *process) event(channel string, level record.Level, number int) record.Event {
	e := record.New(record.Place{Channel: channel}, level, fmt.Sprint(number))
	e.Time, e.Process = int64(number+1), p.Process
	return e
}

// deliver returns the messages of the events from first up to end, which it writes in tens.
func (p *process) deliver(r *Router, first, end int) (messages []string) {
	for ; first < end; first += 10 {
		var batch []record.Event
		for number := first; number < first+10; number++ {
			batch, messages = append(batch, p.event("test", record.Info, number)), append(messages, fmt.Sprint(number))
		}
		r.Deliver(batch)
	}
	return messages
}

func TestEachOutputGetsWhatItsFilterTakesInOrder(t *testing.T) {
	channels := []string{"a", "a.b", "ab", "c"}
	for seed := range uint64(20) {
		random, p := rand.New(rand.NewPCG(seed, 0)), newProcess(t, "")
		var got [3]*testSink
		var want [3][]string
		for i := range got {
			got[i] = p.add(fmt.Sprint(i), new(testSink), settings.Filter{Level: record.Level(random.IntN(4)), Channels: channels[i : i+random.IntN(2)]})
		}
		r := New(p.Options)
		for number := 0; number < 2000; {
			var batch []record.Event
			for range random.IntN(2 * sinkStep) {
				e := p.event(channels[random.IntN(4)], record.Level(random.IntN(6)), number)
				for i, s := range p.Sinks {
					named := s.Filter.Channels
					if e.Level >= s.Filter.Level && (len(named) == 0 || strings.HasPrefix(e.Site.Channel+".", named[0]+".")) {
						want[i] = append(want[i], e.Message())
					}
				}
				batch, number = append(batch, e), number+1
			}
			r.Deliver(batch)
		}
		r.Close()
		for i := range got {
			if !slices.Equal(got[i].messages, want[i]) {
				t.Errorf("seed %d: sink %d has %d records, want %d", seed, i, len(got[i].messages), len(want[i]))
			}
		}
	}
}

func TestOutputThatFailsLosesOnlyItsOwnRecordsAndCountsThem(t *testing.T) {
	for cause, fail := range map[string]func() error{"no room": func() error { return errors.New("no room") }, "panic: oh": func() error { panic("oh") }} {
		p := newProcess(t, "")
		p.add("bad", &testSink{before: fail}, settings.Filter{})
		good := p.add("good", new(testSink), settings.Filter{})
		r := New(p.Options)
		want := p.deliver(r, 0, 100)
		r.Close()
		stderr := p.read("stderr")
		if !slices.Equal(good.messages, want) || strings.Count(stderr, "cannot write bad: "+cause) != 1 || !strings.Contains(stderr, "\tlost=100 output=bad _kind=loss\n") {
			t.Errorf("the good sink has %d records; stderr:\n%s", len(good.messages), stderr)
		}
	}
}

func TestStalledOutputHoldsUpNoOtherAndItsBacklogOutlivesTheRouter(t *testing.T) {
	p, resume := newProcess(t, "run.log"), make(chan struct{})
	defer close(resume)
	p.Store = &memoryStore{files: map[string][]byte{}}
	p.add("slow", &testSink{before: func() error { <-resume; return nil }}, settings.Filter{})
	want := p.deliver(New(p.Options), 0, 100)
	if got := strings.Count(p.read("run.log"), "[test]"); got != len(want) {
		t.Errorf("the file has %d records", got)
	}

	next := newProcess(t, "")
	next.Store, next.Restore = p.Store, true
	successor := next.add("slow", new(testSink), settings.Filter{})
	r := New(next.Options)
	want = append(want, next.deliver(r, 100, 120)...)
	if r.Close(); !slices.Equal(successor.messages, want) || len(p.Store.Names()) > 0 {
		t.Errorf("the next router wrote %q, and left %q", successor.messages, p.Store.Names())
	}
}

func TestOutputThatNeverResumesIsGivenUpAndCounted(t *testing.T) {
	p, resume := newProcess(t, ""), make(chan struct{})
	defer close(resume)
	p.Wait = 200 * time.Millisecond
	p.add("stuck", &testSink{before: func() error { <-resume; return nil }}, settings.Filter{})
	r := New(p.Options)
	p.deliver(r, 0, 50)
	r.Close()
	for deadline := time.Now().Add(10 * time.Second); !strings.Contains(p.read("stderr"), "50 records lost for stuck: it stopped taking records"); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("stderr:\n%s", p.read("stderr"))
		}
	}
}

func TestCrashPassesEveryFilterAndOnlyFilesHaveItsFramesTwice(t *testing.T) {
	p := newProcess(t, "run.log?channels=other,stdout?channels=other")
	e := record.NewOfKind(record.KindCrash, record.OwnPlace(record.CrashChannel), record.Fatal, "#0 main", record.FramesField([]record.Frame{{Function: "main"}}))
	e.Process = p.Process
	r := New(p.Options)
	r.Broadcast(e, true)
	r.End()
	for name, want := range map[string]string{"run.log": `frames=`, "stdout": "_kind=crash\n", "stderr": "_kind=crash\n"} {
		if text := p.read(name); strings.Count(text, "#0 main\t"+want) != 1 {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestFlightRecordsGoBesideAFileAndBetweenMarksOnAStream(t *testing.T) {
	p := newProcess(t, "run.log?level=warn,stdout")
	r := New(p.Options)
	r.Dump([]record.Event{p.event("test", record.Debug, 5)}, record.String(record.ReasonKey, "hang"))
	r.Close()
	for _, name := range []string{"run.flight.log", "stdout"} {
		_, marked, _ := strings.Cut(p.read(name), "reason=hang records=1 _kind=flight_begin\n")
		if !strings.HasPrefix(marked, "[test]") || !strings.HasSuffix(marked, "_kind=flight_end\n") {
			t.Errorf("%s:\n%s", name, p.read(name))
		}
	}
	if strings.Contains(p.read("run.log"), "[test]") {
		t.Error("the file itself has the record")
	}
}

func TestOutputThatFailsAfterTheEndLeavesFilesAlone(t *testing.T) {
	p, released := newProcess(t, "run.log"), make(chan struct{})
	p.Wait = 100 * time.Millisecond
	p.add("stuck", &testSink{before: func() error { <-released; return errors.New("too late") }}, settings.Filter{})
	r := New(p.Options)
	r.Deliver([]record.Event{p.event("solver", record.Info, 1)})
	r.End()
	r.lanes[0].wait(time.Minute)
	ended := p.read("run.log")
	close(released)
	for _, l := range slices.Concat(r.lanes, []*lane{r.stderr}, r.lanes) {
		l.wait(time.Minute)
	}
	if !strings.Contains(p.read("stderr"), "too late") || p.read("run.log") != ended {
		t.Errorf("stderr:\n%s\nthe log:\n%s", p.read("stderr"), p.read("run.log"))
	}
}
