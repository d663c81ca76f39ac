//go:build linux

package drain

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
)

// losses is what the user has been told of harm to the journal.
type losses struct {
	overwritten, removed bool
	// damaged is set once that harm has cost a record.
	damaged bool
}

// checkGuards discards what a stray write may have put into Control.
func (s *Source) checkGuards() {
	if s.journal.GuardsHold() {
		return
	}
	c := s.control
	atomic.StoreUint64(&c.Dropped, s.journal.Table.DropsReported)
	atomic.StoreUint32(&c.Image, s.changes.image)
	atomic.StoreUint32(&c.Writers, 1)
	for _, word := range []*uint32{&c.RingKiB, &c.WaitStatus, &c.Supervisor, &c.PeakKiB} {
		atomic.StoreUint32(word, 0)
	}
	s.journal.SetGuards()
	if s.rescan = true; !s.losses.overwritten {
		s.losses.overwritten = true
		s.pipeline.Notice("the program wrote over its journal, probably through a wild pointer")
	}
}

// reportLosses counts the records that were lost since its last call: by
// kernels, by writers, in the rings and by outputs.
func (s *Source) reportLosses() {
	s.reportDevices()
	t := s.journal.Table
	if dropped := atomic.LoadUint64(&s.control.Dropped); dropped > t.DropsReported && s.journal.GuardsHold() {
		cause := "the drain stood still, or the journal had no room"
		if s.reportRemoval(); s.losses.removed {
			cause = "the journal was removed"
		} else if !s.pipeline.Config.Block {
			cause = fmt.Sprintf("a ring was full and %s=drop (raise %s)", settings.OnFullVar, settings.BufferVar)
		}
		s.reportLoss(int64(dropped-t.DropsReported), "dropped: "+cause)
		atomic.StoreUint64(&t.DropsReported, dropped)
	}
	lost := 0
	for _, ring := range s.rings {
		lost, ring.Lost = lost+ring.Lost, 0
	}
	if lost > 0 {
		s.losses.damaged = true
		s.reportLoss(int64(lost), "lost: the program wrote over them in the journal")
	}
	s.pipeline.ReportLosses()
}

// reportRemoval is for a journal that was deleted while in use. The rings that are mapped still work.
func (s *Source) reportRemoval() {
	if s.losses.removed || !s.journal.Removed() {
		return
	}
	s.losses.removed = true
	message := fmt.Sprintf("the journal %s was removed (by a clean-up, or systemd's RemoveIPC): threads that have not logged yet lose their records", s.journal.Path)
	if s.journal.HasUnseenRings(s.rings) {
		s.losses.damaged = true
		message += ", and an unknown number of records are lost already"
	}
	s.pipeline.Notice(message)
}

// lossy reports whether any record has failed to come through the journal.
func (s *Source) lossy() bool {
	return s.losses.damaged || atomic.LoadUint64(&s.control.Dropped) > 0 ||
		slices.ContainsFunc(s.rings, func(ring *journal.Reader) bool { return ring.Lost > 0 || ring.Damaged() })
}

func (s *Source) reportLoss(count int64, what string) {
	s.pipeline.noticeLoss(english.Plural(int(count), "record", "")+" "+what, count)
}
