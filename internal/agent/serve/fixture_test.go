//go:build linux

package serve

import (
	"cmp"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// observer calls see for the news of each occasion but drain.Configured.
type observer struct {
	kind record.Kind
	see  func(*drain.News) []drain.Finding
}

func (*observer) Name() string            { return "test observer" }
func (o *observer) Kinds() record.KindSet { return record.SetOf(o.kind) }

func (o *observer) Observe(news *drain.News) ([]drain.Finding, bool) {
	if news.Occasion == drain.Configured {
		return nil, false
	}
	return o.see(news), false
}

type diagnosis []drain.Observer

func (d diagnosis) Observers() []drain.Observer { return d }
func (diagnosis) Stacks(string) []record.Stack  { return nil }

func (diagnosis) IsGoProgram(string) bool                     { return false }
func (diagnosis) Locate(*record.Site, time.Time) record.Place { return record.Place{} }

// program stands for a process: a real journal, which the test writes as a thread would.
type program struct {
	*testing.T
	*Process
	dir     string
	options Options
}

func newProgram(t *testing.T, dir string, pid int, env string, observers ...drain.Observer) *program {
	t.Helper()
	j, err := journal.Create(journal.Identity{UID: os.Geteuid(), PID: pid}, []string{t.TempDir()})
	streams := t.TempDir()
	stdout, outErr := os.Create(filepath.Join(streams, "stdout"))
	stderr, errErr := os.Create(filepath.Join(streams, "stderr"))
	if err := cmp.Or(err, outErr, errErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = stdout.Close(), stderr.Close() })
	return &program{t, &Process{journal: j}, dir, Options{Options: drain.Options{
		Origin:  settings.NewOrigin(strings.Fields(env), dir, pid, []string{"app"}),
		Streams: sys.Streams{Stdout: &stdout, Stderr: &stderr}, Diagnosis: diagnosis(observers),
	}}}
}

// join makes the program a process of d.
func (p *program) join(d *Node) *program {
	p.Helper()
	var err error
	if p.Process, err = d.Open(p.journal, p.options); err != nil {
		p.Fatal(err)
	}
	go func() { _ = p.Process.Run() }()
	return p
}

// start gives the program a drain of its own.
func (p *program) start() *program {
	p.Helper()
	return p.join(new(Node))
}

func (p *program) await(what string, done <-chan struct{}) {
	p.Helper()
	select {
	case <-done:
	case <-time.After(30 * time.Second):
		p.Fatalf("waited in vain for %s", what)
	}
}

func (p *program) sync() { p.Helper(); p.await("a sync", p.Link.Request(false)) }

func (p *program) end() {
	p.Helper()
	p.Link.Stop(nil)
	p.await("the end", p.Link.Left())
}

func (p *program) read(path string) string {
	p.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		p.Fatal(err)
	}
	return string(text)
}

func (p *program) stdout() string { return p.read((*p.options.Streams.Stdout).Name()) }
func (p *program) stderr() string { return p.read((*p.options.Streams.Stderr).Name()) }

// thread has a ring, and a site for each kind.
type thread struct {
	*program
	id     int32
	writer *journal.Writer
	sites  map[record.Kind]uint32
}

func (p *program) newThread(id int32) *thread {
	return &thread{p, id, p.journal.NewWriter(false), map[record.Kind]uint32{}}
}

// log waits for room, as a writer does.
func (t *thread) log(kind record.Kind, level record.Level, message string) {
	if t.sites[kind] == 0 {
		t.sites[kind] = t.journal.NewDefiner().Define(record.MessageSite(record.Place{Channel: "test"}, kind, nil).Definition)
	}
	values := value.AppendText(nil, message)
	size := (record.HeaderBytes + len(values) + 7) &^ 7
	for t.writer.Reserve(size) == nil {
		if ok, _ := t.writer.MakeRoom(size); !ok {
			t.Wake()
			time.Sleep(50 * time.Microsecond)
		}
	}
	out := unsafe.Slice((*byte)(t.writer.Reserve(size)), size)
	binary.LittleEndian.PutUint64(out, uint64(record.NewHeader(size, level, t.sites[kind], t.id)))
	binary.LittleEndian.PutUint64(out[8:], sys.Tick(t.journal.Table.Clock))
	copy(out[record.HeaderBytes:], values)
	t.writer.Commit(size)
}

func (t *thread) info(message string) { t.log(record.KindPlain, record.Info, message) }
