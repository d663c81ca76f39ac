package cause

import (
	"bytes"
	"slices"
	"strings"
)

// Match is a cause in the output, or a line that changes the state of its odd numbers.
type Match struct {
	Time int64
	// Text is one line, also if the match has several.
	Text string
	// Section is empty for the second. Pattern is the place in the table.
	Section Section
	Pattern int
	// State and Computed are those of record.KindOddNumber.
	State    string
	Computed bool
}

// Scanner follows one stream. It looks at every byte for odd numbers. Its patterns cost
// far more, so they only get the last SearchedBytes at each Search.
type Scanner struct {
	Reader
	// Skips reports whether a line is none of the program's.
	Skips func(line []byte) bool
	// Hides, if set, takes secrets out of what is reported.
	Hides func(text string) string

	// text is the end of the stream, from position on. All other places are positions in the stream.
	text     []byte
	position int64
	times    []timed
	searched int64
	// matched has, for each pattern, where its last match has ended.
	matched map[int]int64
	numbers
	found []Match
	taken int
}

type timed struct{ from, time int64 }

const (
	// SearchedBytes is as much as the flight recorder keeps of a stream.
	SearchedBytes = 128 << 10
	// carriedBytes stay after a search, since a message may go on, and an odd number needs the lines before it.
	carriedBytes = 8 << 10
	// lineBytes is how much of a line counts, on each side of what is found in it.
	lineBytes = 512
)

func (s *Scanner) end() int64           { return s.position + int64(len(s.text)) }
func (s *Scanner) index(at int64) int   { return int(max(at-s.position, 0)) }
func (s *Scanner) place(at int) int64   { return s.position + int64(at) }
func endsLine(r rune) bool              { return r == '\n' || r == '\r' }
func (s *Scanner) isOurs(l []byte) bool { return s.Skips != nil && s.Skips(l) }

// Add takes the stream's next bytes.
func (s *Scanner) Add(time int64, piece []byte) {
	if len(s.text) > 2*SearchedBytes {
		s.keep(SearchedBytes)
	}
	if n := len(s.times); n == 0 || s.times[n-1].time != time {
		s.times = append(s.times, timed{s.end(), time})
	}
	s.text = append(s.text, piece...)
	s.checkNumbers()
}

// Break ends the last line, at a gap or at the stream's end. With cut, its last word may lack an end.
func (s *Scanner) Break(cut bool) {
	if len(s.text) == 0 || s.text[len(s.text)-1] == '\n' {
		return
	}
	if cut {
		s.text = append(s.text, '_')
	}
	s.text = append(s.text, '\n')
	s.checkNumbers()
}

func (s *Scanner) keep(bytes int) {
	dropped := max(len(s.text)-bytes, 0)
	s.text, s.position = s.text[:copy(s.text, s.text[dropped:])], s.place(dropped)
	s.times = slices.Delete(s.times, 0, s.timeIndex(0))
}

func (s *Scanner) timeIndex(at int) int {
	after, _ := slices.BinarySearchFunc(s.times, s.place(at)+1, func(t timed, place int64) int { return int(t.from - place) })
	return max(after-1, 0)
}

// linesAround widens a span to whole lines. It breaks a long one between words.
func (s *Scanner) linesAround(from, to int) (start, end int) {
	before, after := s.text[max(from-lineBytes, 0):from], s.text[to:min(to+lineBytes, len(s.text))]
	start, end = bytes.LastIndexFunc(before, endsLine)+1, bytes.IndexFunc(after, endsLine)
	if start == 0 && len(before) == lineBytes {
		start = bytes.IndexByte(before, ' ') + 1
	}
	if end < 0 && len(after) == lineBytes {
		end = max(bytes.LastIndexByte(after, ' '), 0)
	} else if end < 0 {
		end = len(after)
	}
	return from - len(before) + start, to + end
}

func (s *Scanner) oneLine(lines []byte) string {
	text := string(lines)
	if s.Hides != nil {
		text = s.Hides(text)
	}
	return strings.Join(strings.Fields(text), " ")
}

// Search finds each pattern's newest match in what has come since the last search.
func (s *Scanner) Search() {
	if s.searched == s.end() {
		return
	}
	s.followAlarm()
	from := max(len(s.text)-SearchedBytes, 0)
	for i, p := range s.Table.patterns {
		if slices.Contains(reported, p.section) {
			s.search(i, from)
		}
	}
	s.searched = s.end()
	s.keep(carriedBytes)
	if cap(s.text) > 4*carriedBytes { // a node may have hundreds of streams, most of which are silent again soon
		s.text = bytes.Clone(s.text)
	}
}

func (s *Scanner) search(index, from int) {
	const mostMatches = 32 // each search is linear, but a row of them need not be
	p := s.Table.patterns[index]
	all := p.FindAllSubmatchIndex(s.text[from:], mostMatches)
	if last := len(s.text) - carriedBytes; len(all) == mostMatches && from < last {
		s.search(index, last)
	}
	for _, span := range slices.Backward(all) {
		if s.place(from+span[1]) <= s.matched[index] {
			return
		}
		start, end := s.linesAround(from+span[0], from+max(span[1]-1, span[0]))
		words := s.text[start:end]
		if s.isOurs(words) || s.Table.matches(ignore, words) {
			continue
		}
		var groups [][]byte
		for group := range slices.Chunk(span[2:], 2) {
			if group[0] >= 0 {
				groups = append(groups, s.text[from+group[0]:from+group[1]])
			}
		}
		if s.matched == nil {
			s.matched = map[int]int64{}
		}
		s.matched[index] = s.place(from + span[1])
		m := Match{Time: s.times[s.timeIndex(end)].time, Text: s.joined(groups, words), Section: p.section, Pattern: index}
		s.found = append(slices.DeleteFunc(s.found, func(old Match) bool { return old.Section != "" && old.Pattern == index }), m)
		return
	}
}

// joined returns the groups of a match, or its lines if it has none.
func (s *Scanner) joined(groups [][]byte, lines []byte) string {
	var parts []string
	for _, group := range groups {
		if part := strings.TrimSuffix(s.oneLine(group), ":"); part != "" {
			parts = append(parts, part)
		}
	}
	if parts == nil {
		return s.oneLine(lines)
	}
	return strings.Join(parts, ": ")
}

// Take returns what was found since its last call. For a program that complains all the time, it does so only if that is urgent.
func (s *Scanner) Take(urgent bool) (found []Match) {
	const mostAtOnce = 32
	if urgent || s.taken < mostAtOnce {
		found, s.found, s.taken = s.found, nil, s.taken+len(s.found)
	}
	return found
}
