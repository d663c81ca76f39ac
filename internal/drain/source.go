//go:build linux

package drain

import (
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/journal/device"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// Source empties one journal into its Pipeline. It is not safe for concurrent use.
type Source struct {
	Pipeline Pipeline
	// Final is set once no writer is left, so that no record has to wait for a later pass.
	Final bool

	journal *journal.Journal
	control *journal.Control
	printed Printed
	// continued is set if another drain had the journal before.
	continued bool
	merger
	packing packing
	flights flights
	devices []*device.Reader
	losses  losses
}

// Printed is the program's captured output, which comes beside the rings.
type Printed interface {
	// CatchUp returns once all that the program has printed can be taken.
	CatchUp()
	// Take writes the new lines with that time. It returns the share of its memory that was in use.
	Take(time int64) (fullest float64)
	recorder
}

// Open prepares the source of a journal whose lock the caller holds. Writers get their settings from Publish.
func (s *Source) Open(j *journal.Journal, printed Printed, options Options) error {
	err := j.OpenTable()
	s.journal, s.control, s.printed, s.continued = j, j.Control, printed, err == nil
	if errors.Is(err, fs.ErrNotExist) {
		config, _ := settings.Compile(options.Origin)
		err = j.CreateTable(config)
	}
	if err != nil {
		return err
	}
	t := j.Table
	s.merger = merger{clock: t.Clock, converter: sys.NewTickConverter(t.Birth, t.Anchors[t.CurrentAnchor&1]), sites: j.NewSites(), rescan: true, Logged: time.Now()}
	if s.continued && j.HasContexts() {
		s.openContexts()
	}
	options.supply, options.store = s, j.Backlog()
	options.Continued, options.Quiet = options.Continued || s.continued, options.Quiet || s.continued
	options.interrupted, options.inherited = t.Writing != 0 || t.Postponed != 0, record.KindSet(t.Observed)
	options.newRecorder = func(size int) *journal.Recorder {
		return journal.NewRecorder(j.FlightMemory(journal.RecorderBytes(size)), s.sites)
	}
	s.Pipeline.start(options)
	t.Writing = 1
	return nil
}

// Publish makes threads and kernels follow the settings.
func (s *Source) Publish() {
	s.journal.Publish(s.Pipeline.Config)
	for _, reader := range s.devices {
		reader.Publish(s.Pipeline.Config.WriterRules())
	}
}

// HasDevices reports whether kernels log. Those cannot ring the doorbell.
func (s *Source) HasDevices() bool { return len(s.devices) > 0 }

// Withholds reports whether some ring has room that is not released yet.
func (s *Source) Withholds() bool { return s.withheld }

// Tidy does what is needed about once a second. It reports whether it has given up the memory of a burst that is over.
func (s *Source) Tidy() (shrunk bool) {
	shrunk = s.largestBatch < batchEvents/16 && cap(s.events) > batchEvents/8
	if shrunk {
		s.events, s.values, s.joined = nil, nil, nil
	}
	if s.contexts != nil {
		s.contexts.tidy()
	}
	s.largestBatch, s.packing.batch, s.rescan = 0, nil, true
	s.reportRemoval()
	s.ReportDevices()
	for _, reader := range s.devices {
		reader.Rearm()
	}
	if s.Pipeline.LossesDue() {
		s.ReportLosses()
	}
	return shrunk
}

// ReportHeld writes how many calls each limited statement has left out since its last record. It returns the channels of all statements.
func (s *Source) ReportHeld() (channels []string) {
	for site, held := range s.sites.All {
		channels = append(channels, site.Channel)
		if held > 0 {
			s.Pipeline.Handle([]record.Event{s.Pipeline.Complete(record.HeldBack(site.Place, site.Level, int64(held)))})
		}
	}
	return channels
}

// Reopen notes that records have come after the end record.
func (s *Source) Reopen() {
	if t := s.journal.Table; t.Ended != 0 {
		t.Ended, t.Writing = 0, 1
	}
}

// HandOver closes the outputs for another drain. Whatever observers are still doing, that must not repeat a record.
func (s *Source) HandOver() {
	s.ReportLosses()
	s.Pipeline.Suspend()
	for _, ring := range s.rings {
		ring.Release()
	}
	s.journal.Table.Writing = 0
}

func (s *Source) hasNewRings() bool {
	return s.rescan || s.Final || atomic.LoadUint32(&s.control.RingsAdded) != s.ringsAdded
}
