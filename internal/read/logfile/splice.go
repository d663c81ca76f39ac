package logfile

import (
	"bytes"
	"regexp"

	"github.com/hpclog/hpclog/internal/record"
)

// A launcher forwards output in chunks, and may put one rank's chunk inside another
// rank's line: a splice. That line then holds the head of a second record. The end that
// was cut off comes later, as a line of its own or as the end of another long line. The
// latter cannot be detected, so after one splice every long record is suspect.

// splicedKey is the field that marks such records.
const splicedKey = "spliced"

// marked matches the end of a record that already has the field, as in the output of hpclog cat.
var marked = regexp.MustCompile(splicedKey + `=true( ` + record.KindKey + `=\w+)?$`)

// A record shorter than longRecord is seldom split between chunks.
const longRecord = 1 << 10

// mayBeSpliced is a quick test of the text after a record's head. A log with start records is a file
// that hpclog wrote itself and has no splices: a head in mid-line is just part of a message there.
func (s *Scanner) mayBeSpliced(rest []byte) bool {
	return len(s.running) == 0 && (s.skipped.spliced > 0 && len(rest) >= longRecord || bytes.Contains(rest, []byte("Z][r")))
}

// markSplice counts a record that is or may be spliced, and returns the field that says so.
func (s *Scanner) markSplice(rest []byte) []record.Field {
	if !s.mayBeSpliced(rest) || marked.Match(rest) {
		return nil
	}
	process := s.process // save it: findHead changes s.process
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
