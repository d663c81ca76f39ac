package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sink/hlog"
)

const (
	// maxLineBytes is room for the largest record with every byte escaped.
	maxLineBytes = 4 << 20
	// A file that has NUL bytes and no record in its first probeBytes is taken not to be a log.
	probeBytes = 2 << 20
)

// errOtherFormat makes Next switch from the line reader to the block reader, or back.
var errOtherFormat = errors.New("the format changes")

// lines is the state of a scanner in text and JSON.
type lines struct {
	clock clock
	tidier
	// held is a text record that more lines may continue, and prefix what the
	// launcher put before it.
	held, prefix []byte
	holding      bool
	searched     int  // bytes of the window that are known to hold no newline
	overlong     bool // the window starts inside a line that is being dropped
	unended      bool // the last line has no newline
	sawZero      bool
	sawTab       bool // some record had a tab before its fields, so the log has not lost its tabs
	// suspectEnd is the offset up to which lines are read one by one, though a search may pass over others.
	suspectEnd int64
}

func (s *Scanner) nextInLines(e *Entry) error {
	if !s.holding && !s.overlong && s.idle() {
		if s.skim(); s.nextIfClean(e) {
			return nil
		}
	}
	for {
		if s.holding && s.idle() && len(s.prefix) == 0 && hasAt(s.in.data, 0, "[") {
			s.release(e) // release now, so that the next record can take the fast path
			return nil
		}
		line, err := s.peekLine()
		switch {
		case err == nil && s.holding && s.continues(line):
			s.dropLine()
		case s.holding && (!errors.Is(err, ErrPending) || len(s.in.data) == 0):
			s.release(e)
			return nil
		case err != nil:
			return err
		default:
			s.dropLine()
			if s.begin(line, e) {
				return nil
			}
		}
	}
}

// nextIfClean is the fast path: a text record of printable ASCII that is
// followed by another.
func (s *Scanner) nextIfClean(e *Entry) bool {
	data := s.in.data
	if len(data) == 0 || data[0] != '[' {
		return false
	}
	end := format.PlainPrefix(data)
	hasTab := end < len(data) && data[end] == '\t'
	if hasTab {
		end += 1 + format.PlainPrefix(data[end+1:])
	}
	if !hasAt(data, end, "\n[") || !s.parseHead(data[:end], e) || e.Channel == record.OwnChannel {
		return false
	}
	if !hasTab && (s.skipped.lostTabs || !s.sawTab && mayShowLostTab(e.Channel)) || s.mayBeSpliced(data[e.placeAt:end]) {
		return false
	}
	s.sawTab = s.sawTab || hasTab
	e.Text, s.searched = s.in.take(end+1), 0
	return true
}

// launcherPrefix matches what Open MPI's --tag-output and --timestamp-output,
// Hydra's -prepend-rank and srun -l put before each line.
var launcherPrefix = regexp.MustCompile(`^(?:(?:[A-Z][\w :]{23})?(?:\[[\w.@,: -]+\])*<std(?:out|err)>: ?|\[\d+\] | *\d+: )`)

// begin parses a line that does not continue the held record. It reports true if it has
// filled e, which only JSON does: a text record is held, since more lines may follow.
func (s *Scanner) begin(line []byte, e *Entry) bool {
	if line[0] == '{' && s.parseJSON(line, e) {
		return true
	}
	var prefix []byte
	start := 0
	if !s.parseHead(line, e) {
		prefix = launcherPrefix.Find(line)
		// A line that starts with a tab continues some message, and must not be taken for a record.
		if line = line[len(prefix):]; bytes.HasPrefix(line, []byte("\t")) {
			line = nil
		}
		start = s.findHead(line)
		for _, opening := range []string{`{"time":`, "{"} {
			if at := bytes.Index(line, []byte(opening)); at >= 0 && (start < 0 || at < start) && s.parseJSON(line[at:], e) {
				return true
			}
		}
	}
	if start >= 0 {
		s.held, s.prefix, s.holding = append(s.held[:0], line[start:]...), append(s.prefix[:0], prefix...), true
	} else if line == nil || len(bytes.TrimSpace(line)) > 0 {
		s.skipped.lines++
	}
	return false
}

// continues adds line to the held record, if it belongs there.
func (s *Scanner) continues(line []byte) bool {
	// Fields come last, so a record whose last line has fields cannot be continued.
	last := s.held[bytes.LastIndexByte(s.held, '\n')+1:]
	rest, found := bytes.CutPrefix(line, s.prefix)
	if found && len(rest) > 0 && rest[0] == ' ' {
		rest = s.restoreIndent(rest)
	}
	if !found || !bytes.HasPrefix(rest, []byte("\t")) || bytes.IndexByte(last[1:], '\t') >= 0 || len(s.held) > maxLineBytes {
		return false
	}
	s.held = append(append(s.held, '\n'), rest...)
	return true
}

// release parses the held record into e. It leaves e.Text nil, so that the
// record is formatted and escaped again and not copied as it is.
func (s *Scanner) release(e *Entry) {
	s.holding = false
	s.parseHead(s.held, e)
	s.restoreFields(e.placeAt)
	e.parseText(s.held, s.markSplice(s.held[e.placeAt:])...)
	e.fromEvent()
	s.learnOrigin(e)
	if cap(s.held) > s.in.size {
		s.held = nil
	}
}

// peekLine returns the next line that is not empty, as cleaned up by the tidier.
func (s *Scanner) peekLine() ([]byte, error) {
	for len(s.queue) == 0 {
		raw, err := s.rawLine()
		if errors.Is(err, io.EOF) && s.abandonPieces() {
			continue
		}
		if err != nil {
			return nil, err
		}
		s.tidy(raw)
	}
	return s.queue[0], nil
}

func (s *Scanner) rawLine() ([]byte, error) {
	for in := &s.in; ; {
		newline := bytes.IndexByte(in.data[s.searched:], '\n')
		end := len(in.data)
		if newline >= 0 {
			end = s.searched + newline
		}
		if hasAt(in.data, 0, hlog.Magic) && s.holding {
			return nil, io.EOF // the text ends here: a later run has appended binary blocks
		} else if !s.found && !s.holding || hasAt(in.data, 0, hlog.Magic) {
			if err := s.probe(in.data[:end]); err != nil {
				return nil, err
			}
		}
		if s.searched = end; newline >= 0 {
			line, overlong := in.take(end + 1)[:end], s.overlong
			if s.searched, s.overlong = 0, false; !overlong {
				return line, nil
			}
			continue
		}
		if end >= maxLineBytes {
			if !s.overlong {
				s.skipped.lines++
				s.note(fmt.Sprintf("the line at offset %d is longer than the limit of %d bytes", in.offset, maxLineBytes))
			}
			in.take(end)
			s.searched, s.overlong = 0, true
		}
		if err := in.more(2 * len(in.data)); errors.Is(err, io.EOF) {
			return s.lastLine()
		} else if err != nil {
			return nil, err
		}
	}
}

// lastLine returns a final line that has no newline, since it may be the last thing
// that a dying rank wrote. It drops the line if it is overlong or the read failed.
func (s *Scanner) lastLine() ([]byte, error) {
	line := s.in.take(len(s.in.data))
	if s.searched = 0; len(line) == 0 || s.overlong || !errors.Is(s.in.ended, io.EOF) {
		return nil, io.EOF
	}
	s.unended = true
	if line[0] != '{' && (s.findHead(line) >= 0 || s.holding && line[0] == '\t') {
		s.skipped.openLines++
	}
	return line, nil
}

// probe looks at what comes before the first record for signs of another format.
func (s *Scanner) probe(line []byte) error {
	if at := bytes.Index(line, []byte(hlog.Magic)); at >= 0 {
		s.binary, s.searched = true, 0
		if s.damaged = !s.found && s.in.offset+int64(at) > 0; s.damaged {
			s.skipped = Skipped{blocks: 1}
			s.note("it does not begin with a record or a block")
		}
		s.in.take(at)
		return errOtherFormat
	}
	s.sawZero = s.sawZero || bytes.IndexByte(bytes.TrimLeft(line, "\x00"), 0) >= 0
	if s.sawZero && s.in.offset+int64(len(line)) > probeBytes {
		s.skipped.lines++
		s.in.data, s.in.ended, s.searched = nil, io.EOF, 0
		return io.EOF
	}
	return nil
}

// note records why something was skipped, unless there is an earlier reason.
func (s *Scanner) note(detail string) {
	if s.skipped.first == "" {
		s.skipped.first = detail
	}
}
