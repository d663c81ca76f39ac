package store

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/sys"
)

// summary is the facts of a log so far. Its file is gob under zstd, behind summaryHead.
type summary struct {
	Covered   [2]coverage
	Processes []*job.Process
}

// summaryHead keeps a release from taking another's facts, which it would fold differently. Change its number with the fold.
const summaryHead = "hpclog summary 6 " + settings.Release + "\n"

// mostSummaryBytes is far more than a node's facts take, uncompressed.
const mostSummaryBytes = 256 << 20

var decompressor = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(mostSummaryBytes), zstd.WithDecoderConcurrency(0)) // the options are valid
	return d
})

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// summaryPath is hidden, so that neither logs/* nor a search by suffix finds it.
func summaryPath(log string) string { return sink.HiddenBeside(log, "summary") }

// takeSummary starts from the log's summary, if that is sound and still holds.
func (l *log) takeSummary() {
	path := summaryPath(l.path)
	info, err := os.Lstat(path)
	logInfo, logErr := os.Stat(l.path)
	if err != nil || logErr != nil || !info.Mode().IsRegular() || info.Size() > mostSummaryBytes {
		return
	}
	author, _ := sys.Owner(info)
	owner, _ := sys.Owner(logInfo)
	data, _ := os.ReadFile(path)
	data, isOurs := bytes.CutPrefix(data, []byte(summaryHead))
	if author != owner || !isOurs {
		return
	}
	var s summary
	plain := buffers.Get().(*[]byte)
	defer buffers.Put(plain)
	*plain, err = decompressor().DecodeAll(data, (*plain)[:0])
	if err == nil && gob.NewDecoder(bytes.NewReader(*plain)).Decode(&s) == nil && l.continues(&s) {
		l.summary = s
	}
}

// writeSummary replaces the file by a rename, so that a reader finds the old one or the new.
func (l *log) writeSummary() error {
	path := summaryPath(l.path)
	_ = os.Remove(path + "-new") // an agent that was killed may have left it
	// It quotes the program's output. Whoever else may read the log can do without.
	file, err := os.OpenFile(path+"-new", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, summaryHead)
	compressor, _ := zstd.NewWriter(file, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<17), zstd.WithLowerEncoderMem(true))
	if err = errors.Join(err, gob.NewEncoder(compressor).Encode(&l.summary), compressor.Close(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// mostUnfolded is how many new bytes an agent will read, of a log and of its flight log.
// A job that traces more than that would pay for it in CPU, and hpclog why reads its calls anyway.
var mostUnfolded = [2]int64{16 << 20, 2 << 30}

// ErrBehind means that a log has grown by more than its summary can follow, or ends within a record.
var ErrBehind = errors.New("the summary stays behind its log")

// Summarize brings the summary of a node's log up to date. After an error, the earlier one still holds as far as it goes.
func Summarize(path string) error {
	l := &log{path: path, outputs: [2]read.Output{read.OutputAt(path), read.OutputAt(settings.WithSuffix(path, settings.FlightSuffix))}}
	l.takeSummary()
	for which, c := range l.Covered {
		unfolded := -c.End
		for _, file := range l.outputs[which].Files[len(c.Rotated):] {
			part, err := read.OpenPart(file)
			if err != nil {
				return err
			}
			unfolded += part.Info.Size()
			_ = part.Close()
		}
		if unfolded > mostUnfolded[which] {
			return ErrBehind
		}
	}
	l.catchUp(job.NewFold(l.Processes))
	// hpclog why tells of what it passes over, and so has to see that for itself.
	if len(l.problems) > 0 || l.endsShort || l.reading.Skipped.String() != "" || len(l.Processes) == 0 {
		return ErrBehind
	}
	slimEarlierJobs(l.Processes)
	// If the node is lost, so is what a shared file system has left in its cache.
	if file, err := os.Open(path); err == nil {
		if sink.IsOnSharedFileSystem(path) {
			_ = file.Sync()
		}
		_ = file.Close()
	}
	return l.writeSummary()
}

// Touch tells other nodes that the log's agent still runs.
func Touch(path string) { _ = os.Chtimes(summaryPath(path), time.Now(), time.Now()) }

func newest(processes []*job.Process) *job.Process {
	return slices.MaxFunc(processes, func(a, b *job.Process) int { return cmp.Compare(a.Began, b.Began) })
}

// ofOneLaunch is a guess for two processes of one log.
func ofOneLaunch(a, b *job.Process) bool {
	return a.IDs == b.IDs && (a.Launch != "" || a.Job != "" && !a.Batch || a.Launcher != 0 && a.Launcher == b.Launcher ||
		a.Wrapper != 0 && a.Wrapper == b.Wrapper || a.Parent == b.Parent && a.Rank != b.Rank || a.PID == b.Parent || a.Life() == b.Life())
}

// slimEarlierJobs keeps a summary small in a log that job after job appends to.
func slimEarlierJobs(processes []*job.Process) {
	last := newest(processes)
	array, _, _ := strings.Cut(last.ArrayTask, "_")
	began := last.Began
	for _, p := range processes {
		if ofOneLaunch(p, last) || p.Batch && p.Job == last.Job || array != "" && strings.HasPrefix(p.ArrayTask, array+"_") {
			began = min(began, p.Began)
		}
	}
	for _, p := range processes {
		if p.Last < began {
			p.MakeSlim()
		}
	}
}
