package report

import "cmp"

// mostBins is even, since bins merge in pairs.
const mostBins = 192

// bin is what a series knows of one stretch of time.
type bin[T any] interface {
	// then returns the bin that covers this one and a later one. The zero bin adds nothing.
	then(later T) T
}

// series divides the time since origin into equal bins. The end of a run is not
// known while it is read, so the bins double in width whenever they run out.
type series[T bin[T]] struct {
	origin int64
	shift  int // a bin has 1<<shift nanoseconds
	bins   []T
	// fewer, if set, is a limit below mostBins.
	fewer int
}

func (s *series[T]) width() int64 { return 1 << s.shift }

func (s *series[T]) start(at int) int64 { return s.origin + int64(at)<<s.shift }

func (s *series[T]) index(time int64) int { return int(max(time-s.origin, 0) >> s.shift) }

// at returns the bin for a time. It is valid until the next call.
func (s *series[T]) at(time int64) *T {
	if s.bins == nil {
		s.origin = time
	}
	for s.index(time) >= cmp.Or(s.fewer, mostBins) {
		s.coarsen()
	}
	if missing := s.index(time) + 1 - len(s.bins); missing > 0 {
		s.bins = append(s.bins, make([]T, missing)...)
	}
	return &s.bins[s.index(time)]
}

func (s *series[T]) coarsen() {
	for at, b := range s.bins {
		if at%2 == 1 {
			b = s.bins[at/2].then(b)
		}
		s.bins[at/2] = b
	}
	s.bins, s.shift = s.bins[:(len(s.bins)+1)/2], s.shift+1
}
