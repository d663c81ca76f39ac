package route

import (
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/sink/hlog"
)

// Packed is a batch in the binary format, and Run what is added to it.
type (
	Packed = hlog.Batch
	Run    = hlog.Run
)

// TakesPacked reports whether all records go to one binary file, and that keeps up.
func (r *Router) TakesPacked() bool {
	if len(r.lanes) != 1 || r.options.Recovery != nil {
		return false
	}
	l := r.lanes[0]
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.file != nil && l.file.Format == settings.Binary && l.takesAll() && l.idle == nil && l.lost == 0
}

// Compresses reports whether the one file of TakesPacked has compressed blocks.
func (r *Router) Compresses() bool { return r.lanes[0].file.Compress }

// DeliverPacked is Deliver for a packed batch, which is empty afterwards. If the output still holds
// the batch it reports so, and the caller must neither use that nor pack more until TakesPacked.
func (r *Router) DeliverPacked(batch *Packed) (held bool) {
	r.latest.Store(max(r.latest.Load(), batch.Latest))
	l := r.lanes[0]
	l.push(&job{packed: batch.Finish(), packedRecords: batch.Records, latest: batch.Latest})
	if held = !l.wait(l.patience); !held {
		batch.Clear()
	}
	r.stderr.wait(r.stderr.patience)
	return held
}

// unpack writes a packed job as it is, if nothing has to be done between its records. Otherwise it returns the events.
func (l *lane) unpack(j *job) []record.Event {
	written := false
	if file, ok := l.writer.(sink.File); ok {
		_ = guarded(func() error { written = file.WriteBlocks(j.packed, j.latest); return nil }) // the events will show a failure
	}
	if !written {
		return hlog.DecodeAll(j.packed)
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.moved, l.unwritten = time.Now(), l.unwritten-j.packedRecords
	return nil
}
