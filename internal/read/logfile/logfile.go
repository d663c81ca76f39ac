// Package logfile reads the records of one log, be it text, JSON or binary.
// It accepts logs as users have them: mixed with the program's own output,
// behind a launcher's prefixes, coloured, truncated or damaged.
package logfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/hlog"
)

// ErrPending is what a source returns, and a Scanner passes on, when there is
// nothing to read yet. Reading may go on afterwards.
var ErrPending = errors.New("no data yet")

// Reading is what the scanners of one read share. Its zero value is ready.
type Reading struct {
	// Query may be nil, for all records.
	Query *Query
	// JobsAhead is how many pieces of a binary file other cores may read ahead for a query. Most take under a megabyte, and none more than a few.
	JobsAhead int
	// Joins lets one entry stand for a row of records that have a Line.
	Joins Joins

	Skipped Skipped
	// Skimmed is set once some lines were passed over unread.
	Skimmed bool

	asking
	lineSites, blockSites record.SiteCache
	fields                []record.Field
	kind                  record.Kind
	scratch               []byte
	// keepsFractions leaves numbers such as 0.5 as raw JSON.
	keepsFractions bool
}

// Joins allows an entry's Line to go on with those of its process's next records, while they are in order,
// before a time, and begin within so many bytes. The zero value allows none.
type Joins struct {
	Before int64
	Bytes  int
}

// Skipped counts what was passed over, or could not be read for certain.
type Skipped struct {
	lines, blocks, cutFiles, openLines int
	spliced, doubtful                  int
	lostTabs                           bool
	first                              string
}

func (s *Skipped) add(other Skipped, name string) {
	if s.first == "" && other != (Skipped{}) {
		s.first = name
		if other.first != "" {
			s.first += ": " + other.first
		}
	}
	s.lines, s.blocks = s.lines+other.lines, s.blocks+other.blocks
	s.cutFiles, s.openLines = s.cutFiles+other.cutFiles, s.openLines+other.openLines
	s.spliced, s.doubtful, s.lostTabs = s.spliced+other.spliced, s.doubtful+other.doubtful, s.lostTabs || other.lostTabs
}

// Add counts what another reading has passed over.
func (s *Skipped) Add(other Skipped) {
	name := other.first
	other.first = ""
	s.add(other, name)
}

// String is empty if nothing was passed over.
func (s *Skipped) String() string {
	var passed, parts []string
	count := func(list *[]string, n int, one, many string) {
		if n == 1 {
			*list = append(*list, one)
		} else if n > 1 {
			*list = append(*list, fmt.Sprintf(many, n))
		}
	}
	count(&passed, s.lines, "1 line that is no record", "%d lines that are no records")
	count(&passed, s.blocks, "1 damaged block", "%d damaged blocks")
	count(&passed, s.cutFiles, "the cut end of 1 file", "the cut ends of %d files")
	if len(passed) > 0 {
		parts = append(parts, "passed over "+strings.Join(passed, ", "))
	}
	count(&parts, s.openLines, "1 last line has no newline and may be cut", "%d last lines have no newline and may be cut")
	const splicing = " the start of another, as when a launcher splices long lines (they have the field " + splicedKey + "; log to files)"
	count(&parts, s.spliced, "1 record holds"+splicing, "%d records hold"+splicing)
	count(&parts, s.doubtful, "1 more may have another's end", "%d more may have another's end")
	if s.lostTabs {
		parts = append(parts, "tabs have become spaces, so where a message ends and its fields begin is a guess")
	}
	if len(parts) == 0 {
		return ""
	}
	return fmt.Sprintf("%s (first in %s)", strings.Join(parts, "; "), s.first)
}

// ErrNoLog is wrapped by the error about a file that holds no record.
var ErrNoLog = errors.New("is no hpclog log")

// Scanner reads one log.
type Scanner struct {
	reading *Reading
	name    string
	in      window
	skipped Skipped
	found   bool // at least one record has been read
	// typed is set while the log's last start record had a kind.
	typed   bool
	problem error
	process *record.Process           // of the last record
	running map[int][]*record.Process // of each rank, oldest first
	// known is where the records begin that an earlier scanner has not had.
	known int64
	// askAt is the offset at which to ask the query whether to go on, and stopped its answer.
	askAt   int64
	stopped bool

	lines
	blocks
}

// NewScanner returns a scanner that reads about bufferBytes at a time.
func NewScanner(reading *Reading, name string, source io.Reader, bufferBytes int) *Scanner {
	s := &Scanner{reading: reading, name: name, in: window{source: source, size: bufferBytes}, process: new(record.Process), running: map[int][]*record.Process{}}
	s.decoder.Shared = &reading.blockSites
	s.in.file, _ = source.(File)
	return s
}

// Next fills e, which is valid until the next call. It returns nil, ErrPending
// or io.EOF; Close tells of any other trouble.
func (s *Scanner) Next(e *Entry) error {
	for isFirst := !s.found; !s.stopped; isFirst = false {
		if err := s.next(e); err != nil || s.reading.Query == nil {
			return err
		}
		if !e.isTested {
			e.Unwanted = !s.reading.takes(e)
		}
		if !e.Unwanted || isFirst || e.Channel == record.OwnChannel {
			return nil
		}
		s.goesOn()
	}
	return io.EOF
}

func (s *Scanner) next(e *Entry) error {
	err := errOtherFormat
	if e.isTested {
		e.event.Values = nil // a job's memory
	}
	e.typed, e.OnNode, e.Line, e.marks, e.isTested = s.typed, false, nil, nil, false
	damaged := s.skipped.blocks
	for err == errOtherFormat { //nolint:errorlint // never wrapped, and this runs per record
		if s.binary {
			err = s.nextInBlocks(e)
		} else {
			err = s.nextInLines(e)
		}
	}
	s.found, e.AfterDamage = s.found || err == nil, s.skipped.blocks > damaged
	if err == nil && e.Is(record.KindStart) {
		s.readStart(e)
	}
	return err
}

// readStart takes out the fields that tell how the file was written. They no longer hold for a copy of the record.
func (s *Scanner) readStart(e *Entry) {
	s.typed = e.Event().Site.Kind == record.KindStart
	e.OnNode, e.Part = e.event.Field(record.NodeKey).Key != "", max(int(e.event.Field(record.PartKey).Int()), 1)
	if e.event.Field(record.AgainKey).Key != "" && e.event.Field(record.PartKey).Key == "" { // all that a log from before 0.3.0 tells
		e.Part = 2
	}
	if e.Again = e.Part > 1 || e.event.Field(record.AgainKey).Key != ""; e.OnNode || e.Again {
		e.event = e.event.WithFields(e.event.FieldsExcept(record.NodeKey, record.AgainKey, record.PartKey))
		e.Line, e.marks, e.isTested = nil, nil, false
	}
}

// Close adds to the reading's counts, and returns what was wrong with the file.
func (s *Scanner) Close() error {
	switch cause := s.in.ended; {
	case errors.Is(cause, io.ErrUnexpectedEOF):
		s.skipped.cutFiles = 1
	case cause != nil && !errors.Is(cause, io.EOF) && s.problem == nil:
		s.problem = cause
	}
	if s.newer != 0 {
		s.problem = fmt.Errorf("has binary format version %d, and this hpclog reads up to version %d: use a newer release", s.newer, hlog.Version)
	}
	if !s.found && s.problem == nil && s.skipped.lines+s.skipped.blocks > 0 {
		why := "no line is a record in hpclog's text or JSON format"
		if s.skipped.first != "" {
			why = s.skipped.first
		} else if s.sawZero {
			why = "it holds binary data of another kind"
		}
		s.problem = fmt.Errorf("%w: %s", ErrNoLog, why)
	}
	if s.found || s.problem == nil {
		s.reading.Skipped.add(s.skipped, s.name)
	}
	if s.problem != nil {
		return fmt.Errorf("%s: %w", s.name, s.problem)
	}
	return nil
}
