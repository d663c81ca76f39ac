package logfile

import (
	"maps"
	"slices"

	"github.com/hpclog/hpclog/internal/record"
)

// Bookmark is all that a scanner needs to go on where another has ended. The zero Bookmark is the start of a file.
type Bookmark struct {
	// End is how much is read. From is where to read again: in a binary log, earlier blocks define the sites of later ones.
	From, End int64
	Typed     bool
	Running   []record.Process
}

// Bookmark is for a scanner that has come to the end of its source.
func (s *Scanner) Bookmark() Bookmark {
	b := Bookmark{From: s.in.offset, End: s.in.offset, Typed: s.typed}
	if s.binary {
		b.From = s.streamOffset
	}
	for _, rank := range slices.Sorted(maps.Keys(s.running)) {
		for _, p := range s.running[rank] {
			b.Running = append(b.Running, *p)
		}
	}
	return b
}

// Resume is for a new scanner whose source begins at b.From.
func (s *Scanner) Resume(b Bookmark) {
	s.in.offset, s.known, s.typed, s.found, s.binary = b.From, b.End, b.Typed, b.End > 0, b.From < b.End
	for _, p := range b.Running {
		s.running[p.Rank] = append(s.running[p.Rank], &p)
	}
}

// EndsShort reports whether the source has ended within a record or a damaged block. Call it after Close.
func (s *Scanner) EndsShort() bool {
	return s.skipped.cutFiles+s.skipped.openLines > 0 || s.damaged || s.unended
}
