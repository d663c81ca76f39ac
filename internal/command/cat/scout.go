package cat

import (
	"context"

	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
)

// scouted is what a quick search for the matches alone has found. With that, the reading
// for their context needs only their ranks, tests few records, and ends after the last.
type scouted struct {
	ranks map[int]bool
	times map[int64]bool
	// left counts the matches that the second reading has yet to come to.
	left int
	// These tell of the whole logs, which the second reading cannot.
	problems []problem
	skipped  string
	skimmed  bool
}

type problem struct {
	err    error
	failed bool
}

// mostScouted is the number of matches beyond which a search ahead spares little. Tests lower it.
var mostScouted = 1 << 16

// scout returns nil if there are too many matches.
func (p *printer) scout(ctx context.Context) *scouted {
	s, query := &scouted{ranks: map[int]bool{}, times: map[int64]bool{}}, p.selector.whole().query()
	set := p.open(ctx, query, read.Options{Problem: func(err error, failed bool) { s.problems = append(s.problems, problem{err, failed}) }})
	set.Merge(ctx, func(e *logfile.Entry) bool {
		if !e.Unwanted {
			s.ranks[e.Rank], s.times[e.Time] = true, true
			s.left++
		}
		return s.left <= mostScouted
	})
	if s.left > mostScouted {
		return nil
	}
	s.skipped, s.skimmed = set.Skipped(), set.Skimmed()
	return s
}

// narrow returns a test that agrees with matches, and counts them off.
func (s *scouted) narrow(matches test) test {
	return func(e *logfile.Entry) bool {
		isMatch := s.times[e.Time] && matches(e)
		if isMatch {
			s.left--
		}
		return isMatch
	}
}

// report tells of the problems that were found, and returns what tells of those that only the second reading has.
func (s *scouted) report(tell func(error, bool)) func(error, bool) {
	isTold := map[string]bool{}
	for _, p := range s.problems {
		isTold[p.err.Error()] = true
		tell(p.err, p.failed)
	}
	return func(err error, failed bool) {
		if !isTold[err.Error()] {
			tell(err, failed)
		}
	}
}
