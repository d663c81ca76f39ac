//go:build linux

package drain

import (
	"slices"
	"time"
)

// This file hands a batch on, and gives its room back to the writers.

// Deliver returns once the outputs have the batch, or the journal's backlog has.
func (s *Source) Deliver() {
	moved := len(s.events) > 0
	s.largestBatch = max(s.largestBatch, len(s.events))
	if moved && s.Pipeline.Handle(s.events) {
		s.events, s.values, s.joined = nil, nil, nil
	}
	s.events, s.values, s.joined = s.events[:0], s.values[:0], s.joined[:0]
	if observed := uint64(s.Pipeline.Observed); s.journal.Table.Observed != observed {
		s.journal.Table.Observed = observed
	}
	s.Release()
	if moved {
		s.announceBatch()
	}
}

// Progress wakes every writer that waits, though a batch frees the room of only a few.
// So with more than fewRings, it is announced less often the more rings there are.
const (
	fewRings     = 16
	restEachRing = 100 * time.Microsecond
)

func (s *Source) announceBatch() {
	s.unannounced = len(s.rings) > fewRings && time.Since(s.announced) < time.Duration(len(s.rings))*restEachRing
	if !s.unannounced {
		s.announced = time.Now()
		s.Pipeline.options.Host.Progress()
	}
}

// Release gives writers the room of the records that are written. A fault stays
// in its ring until its report is written too, so that the next drain reports
// it if this one dies first.
func (s *Source) Release() {
	if len(s.urgent) > 0 && !s.Pipeline.AwaitsFindings() {
		s.urgent = s.urgent[:0]
	}
	wasWithheld, crowded := s.withheld, !s.Final && s.Pipeline.isCrowded()
	s.withheld = crowded || len(s.urgent) > 0
	if crowded || s.Pipeline.Unsaved() {
		return
	}
	released := false
	for _, ring := range s.rings {
		if !slices.Contains(s.urgent, ring) {
			released = ring.Release() || released
		}
	}
	if wasWithheld && released {
		s.Pipeline.options.Host.Progress() // writers may be waiting for that room
	}
}
