package route

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/hlog"
)

// Store holds files that outlive the router's process. What an output has yet to
// write is kept there, as binary logs, so that the next router can write it.
type Store interface {
	Names() []string
	Append(name string, data []byte) error
	Read(name string) ([]byte, error)
	Remove(name string)
}

// Recovery counts for hpclog recover, which may give up no record: what an output
// does not take stays in the store.
type Recovery struct {
	mutex          sync.Mutex
	restored, kept int
	causes         []error
	unsaved        bool
}

// Restored returns how many records came from the store or from Count.
func (r *Recovery) Restored() (records int) {
	r.update(func() { records = r.restored })
	return records
}

// Refusal says which outputs have refused records, and how many are left in the store. It is nil if none has, or r is.
func (r *Recovery) Refusal() (err error) {
	r.update(func() {
		if len(r.causes) > 0 {
			err = fmt.Errorf("%w\n%s not written", errors.Join(r.causes...), english.Plural(r.kept, "record is", "records are"))
		}
	})
	return err
}

// Unsaved reports whether the store has refused records too, so that they must
// stay where they came from. A nil Recovery has none.
func (r *Recovery) Unsaved() (unsaved bool) {
	r.update(func() { unsaved = r.unsaved })
	return unsaved
}

// Count adds records that have waited elsewhere than in the store or the rings.
func (r *Recovery) Count(records int) { r.update(func() { r.restored += records }) }

func (r *Recovery) update(change func()) {
	if r != nil {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		change()
	}
}

// fileSuffix tells one output's files from another's.
func (l *lane) fileSuffix() string {
	hash := fnv.New32a()
	hash.Write([]byte(l.name))
	return fmt.Sprintf(".%08x.hlog", hash.Sum32())
}

func encode(events []record.Event) []byte {
	blocks, _ := hlog.NewEncoder(false).Encode(nil, events, math.MaxInt)
	return blocks
}

// store appends blocks to a file of the store, and names the file if it is new. Names sort by age.
func (l *lane) store(file *string, blocks []byte) {
	o := &l.router.options
	if *file == "" {
		*file = fmt.Sprintf("%016x%s", time.Now().UnixNano(), l.fileSuffix())
	}
	if o.Store.Append(*file, blocks) != nil {
		o.Recovery.update(func() { o.Recovery.unsaved = true })
	}
}

// jobs returns the job being written and those queued. The caller holds the
// mutex, as for save and discard.
func (l *lane) jobs() []*job {
	if l.current == nil {
		return nil
	}
	return append([]*job{l.current}, l.queue...)
}

// save stores the events that the lane has only in memory, because the drain is
// about to free their room in the journal.
func (l *lane) save() {
	if l.router.options.Store == nil || !l.isOutput {
		return
	}
	for _, j := range l.jobs() {
		switch {
		case j.saved == j.records():
		case j.packed != nil:
			l.store(&j.file, j.packed)
		default:
			l.store(&j.file, encode(j.events[j.saved:]))
		}
		j.saved = j.records()
	}
}

// discard removes a job's file, and keeps save from making another.
func (l *lane) discard(j *job) {
	if o := &l.router.options; j.file != "" && !o.Recovery.Unsaved() {
		o.Store.Remove(j.file)
	}
	j.file, j.saved = "", j.records()
}

// keeps reports whether the lane's failures leave records in the store.
func (l *lane) keeps() bool { return l.isOutput && l.router.options.Recovery != nil }

// refuse notes why the lane leaves its records in the store from now on.
func (l *lane) refuse(cause error) {
	if r := l.router.options.Recovery; !l.refused.Swap(true) {
		r.update(func() { r.causes = append(r.causes, fmt.Errorf("cannot write %s: %w", l.name, cause)) })
	}
}

func (l *lane) countKept(records int) {
	r := l.router.options.Recovery
	r.update(func() { r.kept += records })
}

// restore gives each output what an earlier router has left for it. What was for
// an output that is gone goes to the recovery file.
func (r *Router) restore() {
	for _, name := range r.options.Store.Names() {
		lanes := r.withFlights()
		at := slices.IndexFunc(lanes, func(l *lane) bool { return strings.HasSuffix(name, l.fileSuffix()) })
		if at < 0 {
			at = slices.IndexFunc(lanes, func(l *lane) bool { return l.name == r.recoveryOutput().Path })
		}
		if at < 0 {
			r.formerOutputs = r.recoveryLane()
			at, lanes = len(lanes), append(lanes, r.formerOutputs)
		}
		data, err := r.options.Store.Read(name)
		if err != nil {
			continue
		}
		events := hlog.DecodeAll(data)
		r.options.Recovery.Count(countRecords(events))
		lanes[at].push(&job{events: events, file: name, saved: len(events)})
	}
}
