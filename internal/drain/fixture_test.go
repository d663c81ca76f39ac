//go:build linux

package drain

import (
	"cmp"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// nothing is a process that prints nothing and has no observers.
type nothing struct{ caller }

func (nothing) CatchUp()                                    {}
func (nothing) Take(int64) float64                          { return 0 }
func (nothing) Observers() []Observer                       { return nil }
func (nothing) Stacks(string) []record.Stack                { return nil }
func (nothing) IsGoProgram(string) bool                     { return false }
func (nothing) Locate(*record.Site, time.Time) record.Place { return record.Place{} }

// program is a real journal, which the test writes as a thread would and drains pass by pass.
type program struct {
	*testing.T
	Source
	dir        string
	streamPath string
}

func newProgram(t *testing.T, env string) *program {
	t.Helper()
	p := &program{T: t, dir: t.TempDir(), streamPath: filepath.Join(t.TempDir(), "streams")}
	j, err := journal.Create(journal.Identity{UID: os.Geteuid(), PID: 7}, []string{t.TempDir()})
	stream, streamErr := os.Create(p.streamPath)
	if err := cmp.Or(err, streamErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stream.Close() })
	origin := settings.NewOrigin(strings.Fields(env), p.dir, 7, []string{"app"})
	if err := p.Open(j, nothing{}, Options{Origin: origin, Streams: sys.Streams{Stdout: &stream, Stderr: &stream}, Diagnosis: nothing{}, Host: nothing{}, Shared: new(route.Shared)}); err != nil {
		t.Fatal(err)
	}
	p.Publish()
	return p
}

func (p *program) read(path string) string {
	p.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		p.Fatal(err)
	}
	return string(text)
}

func (p *program) stderr() string { return p.read(p.streamPath) }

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
			t.Pass()
		}
	}
	out := unsafe.Slice((*byte)(t.writer.Reserve(size)), size)
	binary.LittleEndian.PutUint64(out, uint64(record.NewHeader(size, level, t.sites[kind], t.id)))
	binary.LittleEndian.PutUint64(out[8:], sys.Tick(t.journal.Table.Clock))
	copy(out[record.HeaderBytes:], values)
	t.writer.Commit(size)
}

func (t *thread) info(message string) { t.log(record.KindPlain, record.Info, message) }
