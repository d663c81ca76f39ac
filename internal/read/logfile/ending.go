package logfile

import (
	"bytes"
	"io"

	"github.com/hpclog/hpclog/internal/sink/hlog"
)

// StartAfter returns a place after from at which a scanner can begin, or 0 if it finds none nearby. That is
// the start of a stream in a binary log. It is a line of text only if text is set: that names no host and no pid.
func StartAfter(file io.ReaderAt, from int64, text bool) int64 {
	const lookBytes = 256 << 10
	head := make([]byte, len(hlog.Magic))
	_, _ = file.ReadAt(head, 0)
	in := window{source: io.NewSectionReader(file, from, 1<<62), size: lookBytes, offset: from}
	if _ = in.need(lookBytes); string(head) == hlog.Magic {
		return nextStream(&in)
	}
	if bytes.Contains(in.data, []byte(hlog.Magic)) {
		return 0
	}
	for line := range bytes.Lines(in.data) {
		if in.offset > from && startsRecord(line) && (text || line[0] == '{') {
			return in.offset
		}
		in.offset += int64(len(line))
	}
	return 0
}

func nextStream(in *window) int64 {
	var first *hlog.Header
	for in.need(hlog.HeaderBytes) == nil {
		header := hlog.ParseHeader(in.data)
		size := hlog.HeaderBytes + header.Payload
		switch {
		case !hasAt(in.data, 0, hlog.Magic) || header.Payload > hlog.MaxPayload || in.need(size) != nil || !hlog.Intact(in.data[:size]):
			next := bytes.IndexByte(in.data[1:], hlog.Magic[0])
			if next < 0 {
				next = len(in.data) - 1
			}
			in.take(1 + next)
		case first != nil && header.Stream != first.Stream:
			return in.offset
		default:
			first = &header
			in.take(size)
		}
	}
	return 0
}

// From returns a scanner that goes on at such a place of the same file. The entry that s has yielded stays valid.
func (s *Scanner) From(offset int64) *Scanner {
	later, mark := NewScanner(s.reading, s.name, s.in.source, s.in.size), s.Bookmark()
	mark.From, mark.End = offset, offset
	later.Resume(mark)
	later.in.moveTo(offset, nil)
	later.sawTab, s.reading.Skimmed = s.sawTab, true
	return later
}
