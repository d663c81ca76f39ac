package logfile

import (
	"bytes"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/hpclog/hpclog/internal/read/search"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sink/hlog"
)

// A job is some blocks that another core decodes, tests and formats.
type job struct {
	done   sync.WaitGroup
	data   []byte
	blocks []jobBlock
	sites  []*hlog.Definition
	// records and bytes are what the blocks will be when they are decoded.
	records, bytes int

	// The results: the events that the scanner yields, and their lines if the query has an encoder.
	events  []record.Event
	marks   []mark
	values  value.List
	lines   []byte
	damaged int
}

// mark is kept apart from its event, so that joining lines takes few of another core's cache lines.
type mark struct {
	time            int64
	lineBytes       int32
	unwanted, isOwn bool
	joins           bool // it may be joined to the one before
}

type jobBlock struct {
	index   hlog.Index
	verdict blockVerdict
	bytes   int
}

// A job of this size outweighs the cost of starting it.
const jobRecords, jobBytes = 2048, 48 << 10

// mostLineBytes bounds a job's memory, since a few stored bytes can make a long line. The records beyond it get no Line.
const mostLineBytes = 2 << 20

var spareJobs = sync.Pool{New: func() any { return new(job) }}

// jobs are those of one scanner, in the order of its file.
type jobs struct {
	filling *job
	started []*job
	current *job
	// Where the next entry of current is.
	event, line int
}

func (q *jobs) hasRoom(r *Reading) bool { return len(q.started) < max(r.JobsAhead, 1) }

func (q *jobs) add(r *Reading, block []byte, index *hlog.Index, verdict blockVerdict) {
	if q.filling == nil {
		q.filling = spareJobs.Get().(*job)
	}
	j, own := q.filling, *index
	j.sites = append(j.sites, index.Sites...)
	own.Sites = j.sites[len(j.sites)-len(index.Sites):]
	j.data, j.blocks, j.records = append(j.data, block...), append(j.blocks, jobBlock{own, verdict, len(block)}), j.records+index.Records
	if j.bytes += max(index.ValueBytes, len(block)); j.records >= jobRecords || j.bytes >= jobBytes {
		q.start(r)
	}
}

func (q *jobs) start(r *Reading) {
	if r.workers == nil {
		r.workers = make(chan *worker, runtime.GOMAXPROCS(0))
		for range cap(r.workers) {
			r.workers <- &worker{query: r.Query, finders: r.siteFinders}
		}
	}
	j, workers := q.filling, r.workers
	q.filling, q.started = nil, append(q.started, j)
	j.done.Go(func() {
		w := <-workers
		w.do(j)
		workers <- w
	})
}

// advance waits for the next job, and reports false if there is none.
func (q *jobs) advance(r *Reading, skipped *Skipped) bool {
	if j := q.current; j != nil {
		*j = job{data: j.data[:0], blocks: j.blocks[:0], sites: j.sites[:0], events: j.events[:0], marks: j.marks[:0], values: j.values[:0], lines: j.lines[:0]}
		spareJobs.Put(j)
		q.current = nil
	}
	if len(q.started) == 0 && q.filling != nil {
		q.start(r)
	}
	if len(q.started) == 0 {
		return false
	}
	q.current, q.event, q.line = q.started[0], 0, 0
	q.started = slices.Delete(q.started, 0, 1)
	q.current.done.Wait()
	skipped.blocks += q.current.damaged
	return true
}

func (q *jobs) next(e *Entry, joins Joins) bool {
	j := q.current
	if j == nil || q.event == len(j.events) {
		return false
	}
	e.event = j.events[q.event]
	e.fromEvent()
	marks := j.marks[q.event:]
	count, bytes := 1, int(marks[0].lineBytes)
	for ; count < len(marks) && marks[count].joins && marks[count].time < joins.Before && bytes < joins.Bytes; count++ {
		bytes += int(marks[count].lineBytes)
	}
	if e.Unwanted, e.isTested = marks[0].unwanted, true; bytes > 0 {
		e.Line, e.marks = j.lines[q.line:][:bytes], marks[:count]
	}
	q.event, q.line = q.event+count, q.line+bytes
	return true
}

// worker has what only one goroutine may use at a time.
type worker struct {
	query         *Query
	finders       []*search.SiteFinder
	test          func(*Entry) bool
	encoder, text format.Encoder
	slices        hlog.Slices
	entry         Entry
	shown         []byte
}

func (w *worker) do(j *job) {
	if w.text == nil {
		if w.test, w.text = w.query.NewTest(), format.QuickText(); w.query.NewEncoder != nil {
			w.encoder = w.query.NewEncoder()
		}
	}
	data := j.data
	for i := range j.blocks {
		b := &j.blocks[i]
		w.slices.Begin(data[:b.bytes], &b.index)
		if data = data[b.bytes:]; b.verdict.lacksTerm(&w.slices, w.finders, &w.shown) {
			continue
		}
		var err error
		for err == nil {
			err = w.doSlice(j, b.verdict.needed)
		}
		if errors.Is(err, hlog.ErrEntry) {
			j.damaged++
		}
	}
}

func (w *worker) doSlice(j *job, needed bool) error {
	before, valuesBefore := len(j.events), len(j.values)
	all, values, err := w.slices.Next(j.events, j.values)
	if err != nil {
		return err
	}
	fresh := all[before:]
	if !needed && w.lacksTerm(fresh) {
		fresh = nil
	}
	kept := 0
	for i := range fresh {
		e := &fresh[i]
		m := mark{time: e.Time, unwanted: w.test != nil && !w.takes(e), isOwn: needed && e.Site.Channel == record.OwnChannel}
		if m.unwanted && !m.isOwn {
			continue
		}
		if kept < i {
			fresh[kept] = *e
		}
		j.marks, kept = append(j.marks, m), kept+1
	}
	if j.events, j.values = all[:before+kept], values; kept == 0 {
		j.values = values[:valuesBefore]
	} else if w.encoder != nil {
		j.addLines(w.encoder, before)
	}
	return nil
}

func (w *worker) takes(e *record.Event) bool {
	w.entry.event = *e
	w.entry.fromEvent()
	return w.test(&w.entry)
}

func (j *job) addLines(encoder format.Encoder, from int) {
	end := len(j.lines)
	lines, n := encoder.Encode(j.lines, j.events[from:], mostLineBytes)
	j.lines = lines
	for i := from; i < from+n; i++ {
		m, start := &j.marks[i], end
		for goesOn := true; goesOn; goesOn = end < len(j.lines) && j.lines[end] == '\t' { // a message's further lines
			end += bytes.IndexByte(j.lines[end:], '\n') + 1
		}
		m.lineBytes = int32(end - start)
		m.joins = i > 0 && j.marks[i-1].lineBytes > 0 && !m.isOwn && !j.marks[i-1].isOwn && m.time >= j.marks[i-1].time && j.events[i].Process == j.events[i-1].Process
	}
}

// lacksTerm searches the text of many records at once, which is far quicker than to test each.
func (w *worker) lacksTerm(events []record.Event) bool {
	n := 0
	if len(w.finders) > 0 {
		w.shown, n = w.text.Encode(w.shown[:0], events, mostLineBytes)
	}
	return n == len(events) && slices.ContainsFunc(w.finders, func(f *search.SiteFinder) bool { return !f.Lines.Suspects(w.shown) })
}
