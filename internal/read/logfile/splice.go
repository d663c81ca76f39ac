package logfile

import (
	"bytes"
	"regexp"

	"github.com/hpclog/hpclog/internal/record"
)

// A launcher forwards output in chunks, and may put one rank's inside another's
// line. That line then holds a second head. The end that was cut off comes
// later: as a line of its own, or in place of the end of another long line.
// Nothing shows that, so after one splice no long record can be trusted.

// splicedKey is the field that marks such records.
const splicedKey = "spliced"

// marked matches the end of a record that an earlier reading has marked.
var marked = regexp.MustCompile(splicedKey + `=true( ` + record.KindKey + `=\w+)?$`)

// A record below longRecord is seldom cut.
const longRecord = 1 << 10

// mayBeSpliced is the quick test of what follows a record's head. In a file that
// hpclog wrote, which has start records, a head in mid-line is only part of a message.
func (s *Scanner) mayBeSpliced(rest []byte) bool {
	return len(s.running) == 0 && (s.skipped.spliced > 0 && len(rest) >= longRecord || bytes.Contains(rest, []byte("Z][r")))
}

// markSplice counts a record that is or may be spliced, and returns the field that says so.
func (s *Scanner) markSplice(rest []byte) []record.Field {
	if !s.mayBeSpliced(rest) || marked.Match(rest) {
		return nil
	}
	process := s.process // which parsing a head changes
	hasHead := s.findHead(rest) >= 0
	switch s.process = process; {
	case hasHead:
		s.skipped.spliced++
		return []record.Field{record.Bool(splicedKey, true)}
	case s.skipped.spliced > 0 && len(rest) >= longRecord:
		s.skipped.doubtful++
		return []record.Field{record.String(splicedKey, "maybe")}
	}
	return nil
}
