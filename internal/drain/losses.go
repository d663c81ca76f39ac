//go:build linux

package drain

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
)

// losses is what the user has been told of harm to the journal.
type losses struct {
	overwritten, removed bool
	// damaged is set once that harm has cost a record.
	damaged bool
}

// CheckGuards discards what a stray write may have put into Control. It takes the value that Image had.
func (s *Source) CheckGuards(image uint32) {
	if s.journal.GuardsHold() {
		return
	}
	c := s.control
	atomic.StoreUint64(&c.Dropped, s.journal.Table.DropsReported)
	atomic.StoreUint32(&c.Image, image)
	atomic.StoreUint32(&c.Writers, 1)
	atomic.StoreUint32(&c.Signals, s.journal.Table.SignalsReported)
	for _, word := range []*uint32{&c.RingKiB, &c.WaitStatus, &c.Supervisor, &c.PeakKiB} {
		atomic.StoreUint32(word, 0)
	}
	s.journal.SetGuards()
	s.rescan = true
	if !s.losses.overwritten {
		s.losses.overwritten = true
		s.Pipeline.Notice("the program wrote over its journal, probably through a wild pointer")
	}
}

// ReportLosses counts the records that were lost since its last call: by
// kernels, by writers, in the rings and by outputs.
func (s *Source) ReportLosses() {
	s.ReportDevices()
	t := s.journal.Table
	if dropped := atomic.LoadUint64(&s.control.Dropped); dropped > t.DropsReported && s.journal.GuardsHold() {
		cause := "the drain stood still, or the journal had no room"
		s.reportRemoval()
		if s.losses.removed {
			cause = "the journal was removed"
		} else if !s.Pipeline.Config.Block {
			cause = fmt.Sprintf("a ring was full and %s=drop (raise %s)", settings.OnFullVar, settings.BufferVar)
		}
		s.Pipeline.ReportLoss(int64(dropped-t.DropsReported), "dropped: "+cause)
		atomic.StoreUint64(&t.DropsReported, dropped)
	}
	lost := 0
	for _, ring := range s.rings {
		lost, ring.Lost = lost+ring.Lost, 0
	}
	if lost > 0 {
		s.losses.damaged = true
		s.Pipeline.ReportLoss(int64(lost), "lost: the program wrote over them in the journal")
	}
	s.Pipeline.ReportLosses()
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
	s.Pipeline.Notice(message)
}

// lossy reports whether any record has failed to come through the journal.
func (s *Source) lossy() bool {
	return s.losses.damaged || atomic.LoadUint64(&s.control.Dropped) > 0 ||
		slices.ContainsFunc(s.rings, func(ring *journal.Reader) bool { return ring.Lost > 0 || ring.Damaged() })
}

// ReportDamage is for the end of a journal, when nothing can mend it any more.
func (s *Source) ReportDamage() {
	for _, ring := range s.rings {
		if ring.Damaged() {
			s.Pipeline.Notice(fmt.Sprintf("the program wrote over the cursor of ring %d: an unknown number of its records are lost", ring.Index))
		}
	}
	s.reportRemoval()
	s.ReportLosses()
}
