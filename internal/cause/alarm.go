package cause

import (
	"bytes"
	"slices"

	"github.com/hpclog/hpclog/internal/record/value"
)

// numbers is a Scanner's state for odd numbers. An alarm begins with the first,
// and ends if a later line of the same shape is finite, as after a step that a trainer has skipped.
type numbers struct {
	checked int64
	// alarm is 0, or the odd number in the line that ends at alarmEnd.
	alarm      value.Oddness
	alarmShape []byte
	alarmEnd   int64
	// excused has the shapes whose odd numbers are no alarm, each with its Oddness.
	excused map[string]bool
	judged  int // lines since the last search
	shape   []byte
}

const (
	mostExcused = 256
	// mostJudged bounds the cost of a flood of different lines that all are harmless.
	mostJudged = 256
)

// WantsAll reports whether a gap in the stream could hide the first odd number.
func (s *Scanner) WantsAll() bool { return s.alarm != value.NaN && s.judged < mostJudged }

func (s *Scanner) checkNumbers() { s.checkNumbersExcept(nil) }

// checkNumbersExcept goes up to the last whole line. A longer one than lineBytes counts in parts.
func (s *Scanner) checkNumbersExcept(shape []byte) {
	last := max(len(s.text)-lineBytes, 0)
	whole := last + bytes.LastIndexFunc(s.text[last:], endsLine) + 1
	for at := s.index(s.checked); s.WantsAll(); {
		// Words that are judged need what follows them, so the search itself goes to the end.
		found := nextOdd(s.text, at, anyOdd&^s.alarm)
		if found < 0 || found >= whole {
			break
		}
		start, end := s.linesAround(found, found+3)
		s.judge(start, end, shape)
		at, whole = end, max(whole, end)
	}
	s.checked = max(s.checked, s.place(whole))
}

func (s *Scanner) judge(start, end int, except []byte) {
	line := s.text[start:end]
	var met value.Oddness
	s.shape, met = appendShape(s.shape[:0], line)
	if s.shape = append(s.shape, byte(met)); s.excused[string(s.shape)] || except != nil && bytes.Equal(s.shape[:len(s.shape)-1], except) {
		return
	}
	key := bytes.Clone(s.shape)
	shape := key[:len(key)-1]
	s.judged++
	odd, isComputed := s.Table.Judge(line, func() bool { return s.newestFinite(shape, max(start-carriedBytes, 0), start) >= 0 })
	if odd <= s.alarm || s.isOurs(line) {
		if len(s.excused) == 0 || len(s.excused) == mostExcused {
			s.excused = map[string]bool{}
		}
		s.excused[string(key)] = odd == 0 || odd > s.alarm
		return
	}
	// An infinity that turns into NaN was a result too.
	isComputed = isComputed || s.alarm != 0 && bytes.Equal(shape, s.alarmShape)
	s.alarm, s.alarmShape, s.alarmEnd = odd, shape, s.place(end)
	s.found = append(s.found, Match{Time: s.times[s.timeIndex(end)].time, Text: oneLine(line), Odd: odd, Computed: isComputed})
}

// newestFinite returns where the newest whole line of a shape begins within a span, if that has no odd number but harmless ones. Otherwise it returns -1.
func (s *Scanner) newestFinite(shape []byte, from, to int) int {
	for end := from + bytes.LastIndexFunc(s.text[from:to], endsLine); end > from; {
		start := from + bytes.LastIndexFunc(s.text[from:end], endsLine) + 1
		var met value.Oddness
		if s.shape, met = appendShape(s.shape[:0], s.text[start:end]); bytes.Equal(s.shape, shape) {
			if met != 0 && HasOdd(s.Table.withoutHarmless(s.text[start:end])) {
				break
			}
			return start
		}
		end = start - 1
	}
	return -1
}

// followAlarm ends an alarm that has passed, and then looks for what that has hidden.
func (s *Scanner) followAlarm() {
	const mostRounds, mostHeld = 4, 16
	s.judged = 0
	for round := 0; s.alarm != 0 && round < mostRounds; round++ {
		start := s.newestFinite(s.alarmShape, s.index(max(s.alarmEnd, s.end()-SearchedBytes)), len(s.text))
		if start < 0 {
			return
		}
		isOfNumbers := func(m Match) bool { return m.Section == "" }
		if len(s.found) > mostHeld+len(s.Table.patterns) { // nobody has taken them, so only the latest state matters
			s.found = slices.DeleteFunc(s.found, isOfNumbers)
		}
		_, end := s.linesAround(start, start)
		s.found = append(s.found, Match{Time: s.times[s.timeIndex(end)].time, Text: oneLine(s.text[start:end])})
		s.alarm, s.checked = 0, s.alarmEnd
		s.checkNumbersExcept(s.alarmShape)
	}
}
