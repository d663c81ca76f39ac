//go:build linux

package drain

import (
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/route"
)

// If the only output is a binary file, a flood goes from the rings straight into that
// format's blocks, at half the cost of a batch of events. Each packed batch
// defines its sites anew, so it pays only for many records of few sites.
const (
	packFromRecords = 1024
	packedBytes     = 512 << 10
	packedSiteBytes = packedBytes / 32
	packingPause    = time.Second // after too many sites
)

type packing struct {
	on     bool
	batch  *route.Packed
	resume time.Time
}

func (s *Source) beginPacking(records int) {
	p := &s.packing
	p.on = records >= packFromRecords && len(s.events) == 0 && s.Pipeline.router != nil && s.Pipeline.router.TakesPacked() && time.Now().After(p.resume)
}

func (s *Source) endPacking() {
	if s.packing.on {
		s.deliverPacked()
		s.packing.on = false
	}
}

func (s *Source) deliverPacked() {
	if batch := s.packing.batch; batch != nil && batch.Records > 0 {
		if s.Pipeline.router.DeliverPacked(batch) {
			s.packing.batch, s.packing.on = nil, false
		}
		s.Release()
		s.announceBatch()
	}
}

// packRun is takeRun for a packed batch. The first record that it cannot take ends the packing of this pass.
func (s *Source) packRun(ring *journal.Reader, first, last uint64) bool {
	p := &s.packing
	if !p.on {
		return false
	}
	if p.batch == nil {
		p.batch = new(route.Packed)
	}
	batch, count := p.batch, 0
	batch.Compress = s.Pipeline.router.Compresses()
	if site := s.sites.Known(ring.Site()); site != nil && !site.Repeats {
		run := route.Run{Raw: ring.Run(), Most: ring.Waiting(), First: first, Last: last, Clock: s.converter, Statement: site, Process: s.Pipeline.Process}
		if site.Kind == record.KindContext && ring.Tick >= first && ring.Tick <= last {
			s.take(ring, ring.Tick) // which adds no event
			return true
		}
		if s.prepareRun(&run, ring) {
			var bytes int
			bytes, count = batch.AddRun(&run)
			ring.Skip(bytes, count)
		}
	}
	switch {
	case batch.SiteBytes() > packedSiteBytes:
		p.resume = time.Now().Add(packingPause)
		s.endPacking()
	case count == 0:
		s.endPacking()
	case batch.RawBytes >= packedBytes:
		s.deliverPacked()
	}
	return count > 0
}

// prepareRun adds the site as it is written, and the thread's context. It reports false if the records need more than that.
func (s *Source) prepareRun(run *route.Run, ring *journal.Reader) bool {
	site := run.Statement
	if s.contexts != nil && s.contexts.of(ring.Thread()) != nil {
		// After a look ahead, the context may change within the run. A layer's calls are in another ring than the changes, and Last keeps them apart.
		if now := s.contexts.of(ring.Thread()); now.Time > int64(ring.Tick) {
			return false
		} else if !isEmpty(now) {
			joined := s.joinedSite(site, now.Site)
			if !joined.OnlyAppends() {
				return false
			}
			site, run.Context = joined.Site, now.Values
		}
	}
	run.Site = s.Pipeline.onlyWritten(site, ring.Level())
	return run.Site != nil
}
