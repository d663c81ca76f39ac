// Package perfetto writes a run in the trace format that Perfetto and
// chrome://tracing open: a process for each rank, and a track for each thread.
package perfetto

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// Trace takes the records of each rank in order.
type Trace struct {
	out       *bufio.Writer
	line      []byte
	origin    int64
	ranks     map[int]*rank
	tracks    int
	ids       int // last id given to an arrow, or to a span that does not nest
	calls     job.CallReader
	halfDrawn map[message]point
}

type rank struct {
	number  int
	threads map[int32]*track
	calls   present.Calls
	memory  present.Memory
	spans   map[spanKey][]*span
	last    int64
	posted  []receive // those that have not completed
}

type track struct {
	pid, tid int
	busy     int64   // end time of the track's last slice
	open     []*span // outermost first
}

// New returns a trace whose times count from origin.
func New(out io.Writer, origin int64) *Trace {
	t := &Trace{out: bufio.NewWriterSize(out, 1<<17), origin: origin, ranks: map[int]*rank{}, halfDrawn: map[message]point{}}
	t.line = []byte(`{"displayTimeUnit":"ns","traceEvents":[` + "\n")
	return t
}

// begin starts an event, which end completes.
func (t *Trace) begin(phase, category, name string, on *track, time int64) {
	t.line = format.AppendJSONString(append(append(append(t.line, `{"ph":"`...), phase...), `","cat":`...), category)
	t.line = format.AppendJSONString(append(t.line, `,"name":`...), name)
	t.line = strconv.AppendInt(append(t.line, `,"pid":`...), int64(on.pid), 10)
	t.line = strconv.AppendInt(append(t.line, `,"tid":`...), int64(on.tid), 10)
	t.micros("ts", time-t.origin)
}

func (t *Trace) micros(key string, nanos int64) {
	t.line = strconv.AppendFloat(append(append(append(t.line, `,"`...), key...), `":`...), float64(nanos)/1000, 'f', 3, 64)
}

func (t *Trace) end(more string, args ...record.Field) {
	t.line = append(append(t.line, more...), `,"args":{`...)
	for i, field := range args {
		if i > 0 {
			t.line = append(t.line, ',')
		}
		t.line = format.AppendJSONValue(append(format.AppendJSONString(t.line, field.Key), ':'), field)
	}
	_, _ = t.out.Write(append(t.line, "}}"...)) // Close reports a write error
	t.line = append(t.line[:0], ",\n"...)
}

func (t *Trace) rankOf(process *record.Process) *rank {
	if t.ranks[process.Rank] == nil {
		t.ranks[process.Rank] = &rank{number: process.Rank, threads: map[int32]*track{}, spans: map[spanKey][]*span{}}
		name, whole := fmt.Sprint("rank ", process.Rank), &track{pid: process.Rank + 1} // pid 0 means the kernel to a viewer
		if process.Host != "" {
			name += " on " + process.Host
		}
		t.begin("M", "", "process_name", whole, t.origin)
		t.end("", record.String("name", name))
		t.begin("M", "", "process_sort_index", whole, t.origin)
		t.end("", record.Int("sort_index", process.Rank))
	}
	return t.ranks[process.Rank]
}

// trackOf gives each thread a new number, since different hosts use the same thread ids.
func (t *Trace) trackOf(r *rank, thread int32) *track {
	if r.threads[thread] == nil {
		t.tracks++
		r.threads[thread] = &track{pid: r.number + 1, tid: 1<<24 + t.tracks}
		t.begin("M", "", "thread_name", r.threads[thread], t.origin)
		t.end("", record.String("name", fmt.Sprint("t", thread)))
	}
	return r.threads[thread]
}

func arguments(e *record.Event) []record.Field {
	return slices.AppendSeq([]record.Field{record.String("at", e.Site.File+":"+strconv.Itoa(e.Site.Line)), record.String("level", e.Level.String())}, e.Fields)
}

// Add takes a record with its time on the job's clock.
func (t *Trace) Add(entry *logfile.Entry, time int64) {
	e := entry.Event()
	r := t.rankOf(e.Process)
	on := t.trackOf(r, e.Thread)
	r.last = max(r.last, time)
	if space := r.memory.See(entry); space != nil {
		t.begin("C", e.Site.Channel, space.Name+" memory", on, time)
		t.end("", record.Int(record.BytesKey, int64(space.Bytes)))
	}
	if call, completed := r.calls.See(e, time); completed {
		c := t.calls.Read(e)
		call.Began = t.startOfSend(r, &c, call.Began)
		call.Began = t.slice(e.Site.Channel, call, on, arguments(e))
		t.followMessages(r, &c, e, on, call)
	} else if !t.followSpan(r, e, on, time) {
		const longest = 300
		message, args := e.Message(), arguments(e)
		if len(message) > longest {
			args = append(args, record.String("message", message))
		}
		t.begin("i", e.Site.Channel, value.Cut(message, longest), on, time)
		t.end(`,"s":"t"`, args...)
	}
}

// blur is how many nanoseconds a computed start time can be off, since text logs have only microseconds.
const blur = 2000

// slice writes a call, and returns its start time. It moves the start by up to blur to avoid a
// partial overlap, since a viewer drops a slice that overlaps another without nesting in it.
func (t *Trace) slice(category string, call present.Call, on *track, args []record.Field) int64 {
	if call.Began < on.busy && call.Began > on.busy-blur {
		call.Began = min(on.busy, call.End)
	}
	if n := len(on.open); n > 0 && call.Began > on.open[n-1].began-blur {
		call.Began = min(max(call.Began, on.open[n-1].began), call.End)
	}
	t.complete(category, call, on, args)
	return call.Began
}

func (t *Trace) complete(category string, call present.Call, on *track, args []record.Field) {
	on.busy = call.End
	if call.Unfinished {
		call.Name += " (unfinished)"
	}
	t.begin("X", category, call.Name, on, call.Began)
	t.micros("dur", call.End-call.Began)
	t.end("", args...)
}

// Close ends what is still open, and the file.
func (t *Trace) Close() error {
	for _, r := range slices.SortedFunc(maps.Values(t.ranks), func(a, b *rank) int { return cmp.Compare(a.number, b.number) }) {
		for _, thread := range slices.Sorted(maps.Keys(r.threads)) {
			on := r.threads[thread]
			if call, waits := r.calls.Unfinished()[thread]; waits {
				t.slice("mpi", call, on, nil)
			}
			for _, s := range on.open {
				t.complete(s.Channel, present.Call{Name: s.name, Began: s.began, End: r.last, Unfinished: true}, on, s.args)
			}
		}
	}
	if t.line[0] == ',' {
		t.line = t.line[:0]
	}
	_, _ = t.out.Write(append(t.line, "\n]}\n"...))
	return t.out.Flush()
}
