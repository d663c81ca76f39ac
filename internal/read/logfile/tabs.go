package logfile

import (
	"bytes"
	"regexp"

	"github.com/hpclog/hpclog/internal/record"
)

// A terminal turns tabs into spaces. In a record, a tab comes before the
// fields and starts each further line. Once a log shows that it has lost its
// tabs, this file puts them back where they most likely were.

// lostTab matches the kind at the end of a record. A record with a kind
// always has a tab, so a match in one without shows that tabs were lost.
var lostTab = regexp.MustCompile(`(?m) ` + record.KindKey + `=\w+ *$`)

var indent = regexp.MustCompile(`^ {2,8}`)

// mayShowLostTab reports whether a line without a tab on this channel is worth checking against lostTab.
func mayShowLostTab(channel string) bool {
	return channel == record.MPIChannel || channel == record.CrashChannel || channel == record.OpenCLChannel || channel == record.CUDAChannel
}

// restoreIndent turns a line's leading spaces back into a tab, if the log has
// lost its tabs and the line may continue the held record.
func (s *Scanner) restoreIndent(line []byte) []byte {
	spaces := indent.Find(line)
	if spaces == nil || bytes.IndexByte(line, '\t') >= 0 {
		return line
	}
	s.noteLostTab(s.held, line)
	if !s.skipped.lostTabs || s.findHead(line) >= 0 {
		return line
	}
	return append([]byte("\t"), line[len(spaces):]...)
}

func (s *Scanner) noteLostTab(lines ...[]byte) {
	if !s.skipped.lostTabs && !s.sawTab {
		text := bytes.Join(lines, []byte("\n"))
		s.skipped.lostTabs = lostTab.Match(text) || releasedLostTab.Match(text)
	}
}

// restoreFields puts the lost tab back before the longest suffix of the held record that parses as fields.
func (s *Scanner) restoreFields(placeAt int) {
	last := bytes.LastIndexByte(s.held, '\n') + 1
	if bytes.IndexByte(s.held[min(last+1, len(s.held)):], '\t') >= 0 {
		s.sawTab = true
		return
	}
	place := bytes.Index(s.held[placeAt:], []byte(" ] "))
	if s.noteLostTab(s.held); !s.skipped.lostTabs || place < 0 {
		return
	}
	const mostTries = 64 // bounds the time for a long line with many words that look like keys
	from := max(last, placeAt+place+len(" ]"))
	for _, key := range fieldStart.FindAllSubmatchIndex(s.held[from:], mostTries) {
		start := from + key[3]
		if s.reading.fields = s.reading.fields[:0]; s.reading.parseLogfmt(view(s.held[start:])) {
			s.held = append(append(s.held[:min(max(from+key[0], from+1), start-1)], '\t'), s.held[start:]...)
			return
		}
	}
}

var fieldStart = regexp.MustCompile(`( +)[^\s="]+=`)
