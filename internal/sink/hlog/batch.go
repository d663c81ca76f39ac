package hlog

import (
	"math"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// Run is records as a ring holds them. They are read where they are, and may be
// damaged or even change meanwhile.
type Run struct {
	Raw []byte
	// Only Most records are taken, and only those with ticks from First to Last.
	Most        int
	First, Last uint64
	Clock       *sys.TickConverter

	// Site is that of the first record. If Timed is set, its last value is a tick, and is stored as the time since.
	Site    *record.Site
	Process *record.Process
	Timed   bool
}

// Batch is a stream of its own, so it needs no earlier block to be read. Its zero value is empty.
type Batch struct {
	Records int
	Latest  int64 // the time of the last record

	encoder Encoder
}

// AddRun adds the first record of a run, and some or all of those after it that have the same
// site, level and thread. It returns their size and number, which is 0 if the first cannot be taken.
func (b *Batch) AddRun(run *Run) (bytes, records int) {
	if b.encoder.sites == nil {
		b.Clear()
	}
	header, _ := record.ReadHeader(run.Raw)
	in := input{run: run, header: header}
	b.encoder.add(&in, origin{run.Site, run.Process, header.Thread(), header.Level()})
	if b.Records += in.done; in.done > 0 {
		b.Latest = in.latest
	}
	return in.at, in.done
}

// Bytes returns the batch's size, and SiteBytes how much of that is definitions.
func (b *Batch) Bytes() int     { return len(b.encoder.out) }
func (b *Batch) SiteBytes() int { return b.encoder.siteBytes }

// Finish returns the blocks, which are valid until Clear.
func (b *Batch) Finish() []byte { return b.encoder.finish() }

// Clear empties the batch.
func (b *Batch) Clear() {
	*b = Batch{encoder: Encoder{out: b.encoder.out[:0], limit: math.MaxInt}}
	b.encoder.Reset()
}
