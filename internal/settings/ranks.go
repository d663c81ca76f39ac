package settings

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
)

type span struct{ first, last int }

// Ranks is a set of ranks, held as sorted ranges that neither overlap nor touch. The zero Ranks is empty.
type Ranks struct{ spans []span }

var (
	spacedDash = regexp.MustCompile(`\s*-\s*`)
	item       = regexp.MustCompile(`^[rR]?(\d{1,9})(?:-[rR]?(\d{1,9}))?$`)
)

// ParseRanks returns the set that the good items of text give, and an error that
// names each bad one.
func ParseRanks(text string) (Ranks, error) {
	var set Ranks
	var problems []error
	for _, word := range strings.Fields(strings.NewReplacer(",", " ", ";", " ").Replace(spacedDash.ReplaceAllString(text, "-"))) {
		if match := item.FindStringSubmatch(word); match != nil {
			first, _ := strconv.Atoi(match[1])
			last := first
			if match[2] != "" {
				last, _ = strconv.Atoi(match[2])
			}
			if first <= last {
				set.AddRange(first, last)
				continue
			}
		}
		problems = append(problems, fmt.Errorf("%q is not a rank or a rising range (write 0,4-7)", word))
	}
	return set, errors.Join(problems...)
}

// Add puts rank in the set.
func (s *Ranks) Add(rank int) { s.AddRange(rank, rank) }

// AddRange puts the ranks from first to last in the set.
func (s *Ranks) AddRange(first, last int) {
	from := s.search(first - 1)
	to := from
	for ; to < len(s.spans) && s.spans[to].first <= last+1; to++ {
		first, last = min(first, s.spans[to].first), max(last, s.spans[to].last)
	}
	s.spans = slices.Replace(s.spans, from, to, span{first, last})
}

// search finds the first span that does not end before rank.
func (s Ranks) search(rank int) int {
	return sort.Search(len(s.spans), func(i int) bool { return s.spans[i].last >= rank })
}

// Has reports whether rank is in the set.
func (s Ranks) Has(rank int) bool {
	i := s.search(rank)
	return i < len(s.spans) && s.spans[i].first <= rank
}

// AbsentBelow returns the ranks of a job of that size which are not in the set.
func (s Ranks) AbsentBelow(size int) (absent Ranks) {
	next := 0
	for _, span := range append(slices.Clip(s.spans), span{size, size}) {
		if next < min(span.first, size) {
			absent.AddRange(next, min(span.first, size)-1)
		}
		next = max(next, span.last+1)
	}
	return absent
}

// First returns the lowest rank of a set that is not empty.
func (s Ranks) First() int { return s.spans[0].first }

// All yields the ranks in order.
func (s Ranks) All(yield func(int) bool) {
	for _, span := range s.spans {
		for rank := span.first; rank <= span.last; rank++ {
			if !yield(rank) {
				return
			}
		}
	}
}

// Len returns the number of ranks.
func (s Ranks) Len() int {
	n := 0
	for _, span := range s.spans {
		n += span.last - span.first + 1
	}
	return n
}

func (s Ranks) String() string {
	parts := make([]string, len(s.spans))
	for i, span := range s.spans {
		if parts[i] = strconv.Itoa(span.first); span.last > span.first {
			parts[i] += "-" + strconv.Itoa(span.last)
		}
	}
	return strings.Join(parts, ",")
}

// Brief is String, but leaves out the end of a long set.
func (s Ranks) Brief() string {
	const most = 8
	if len(s.spans) <= most {
		return s.String()
	}
	return fmt.Sprintf("%s,... (%d in all)", Ranks{s.spans[:most-1]}, s.Len())
}

// MarshalText makes the set appear in JSON as its String.
func (s Ranks) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (s *Ranks) UnmarshalText(text []byte) (err error) {
	*s, err = ParseRanks(string(text))
	return err
}

// AddAll puts the ranks of other in the set.
func (s *Ranks) AddAll(other Ranks) {
	for _, span := range other.spans {
		s.AddRange(span.first, span.last)
	}
}
