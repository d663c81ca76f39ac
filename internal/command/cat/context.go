package cat

import (
	"strings"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// Context says how many of the same rank's records to print around each match.
type Context struct{ Before, After int }

// surroundings prints the matches with their context, and no record twice.
type surroundings struct {
	Context
	print func(*logfile.Entry)
	// beginGroup is called before a record that does not directly follow the last one printed of its rank.
	beginGroup func()

	ranks map[int]*recent
	// unfinished counts the ranks that still owe records.
	unfinished int
}

// recent is a ring of a rank's last records that are not printed.
type recent struct {
	ring           []logfile.Entry
	oldest, length int
	// owed is how many more records to print after the last match.
	owed int
	// isJoined is set if no record is missing between the last one printed and the ring.
	isJoined bool
	// began tells the rank's newest run from others. starts has the times of those runs that add has not come to, as under --tail.
	began  string
	starts []int64
}

func (s *surroundings) of(rank int) *recent {
	if s.ranks[rank] == nil {
		s.ranks[rank] = new(recent)
	}
	return s.ranks[rank]
}

// seeStart takes each start record, wanted or not, so that context stays within a run.
func (s *surroundings) seeStart(e *logfile.Entry) {
	if role := e.Event().Field(record.RoleKey).Text; role == record.RoleWorker || role == record.RoleHelper || role == record.RoleLauncher {
		return
	}
	if field, r := e.Event().Field(record.BeganKey), s.of(e.Rank); field.Key != "" && format.PlainValue(field) != r.began {
		r.began, r.starts = strings.Clone(format.PlainValue(field)), append(r.starts, e.Time)
	}
}

func (s *surroundings) add(e *logfile.Entry, isMatch bool) {
	r := s.of(e.Rank)
	for ; len(r.starts) > 0 && r.starts[0] <= e.Time; r.starts = r.starts[1:] {
		r.oldest, r.length, r.isJoined = 0, 0, false
		s.owe(r, 0)
	}
	switch {
	case isMatch:
		if !r.isJoined {
			s.beginGroup()
		}
		for i := range r.length {
			s.print(&r.ring[(r.oldest+i)%len(r.ring)])
		}
		r.oldest, r.length, r.isJoined = 0, 0, true
		s.print(e)
		s.owe(r, s.After)
	case r.owed > 0:
		s.print(e)
		s.owe(r, r.owed-1)
	default:
		r.keep(e, s.Before)
	}
}

func (s *surroundings) owe(r *recent, records int) {
	s.unfinished += min(records, 1) - min(r.owed, 1)
	r.owed = records
}

func (r *recent) keep(e *logfile.Entry, most int) {
	if r.length < most {
		if r.length == len(r.ring) {
			r.ring = append(r.ring, logfile.Entry{})
		}
		e.CopyTo(&r.ring[r.length])
		r.length++
		return
	}
	if r.isJoined = false; most > 0 {
		e.CopyTo(&r.ring[r.oldest])
		r.oldest = (r.oldest + 1) % most
	}
}
