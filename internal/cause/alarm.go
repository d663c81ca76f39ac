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
	// awaitsRepeat is set for an infinity that was finite before. Once only, it may be the end of a table of ranges.
	awaitsRepeat bool
	// neverFinite has the shapes for which the earlier lines were searched in vain.
	neverFinite map[string]bool
	shape       []byte
}

// mostMisses bounds the cost, between two searches, of a flood of different lines that all are harmless.
const mostMisses = 256

// WantsAll reports whether a gap in the stream could hide the first odd number.
func (s *Scanner) WantsAll() bool { return s.alarm != value.NaN && s.misses < mostMisses }

func (s *Scanner) checkNumbers() { s.checkNumbersExcept(nil) }

// checkNumbersExcept goes up to the last whole line. A longer one than lineBytes counts in parts.
func (s *Scanner) checkNumbersExcept(shape []byte) {
	last := max(len(s.text)-lineBytes, 0)
	whole := last + bytes.LastIndexFunc(s.text[last:], endsLine) + 1
	for at := s.index(s.checked); s.WantsAll(); {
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
	if s.read(line).odd == 0 {
		return
	}
	shape, _ := appendShape(nil, line)
	odd, isComputed := s.Judge(line, func() bool { return s.wasFinite(shape, start) })
	if odd <= s.alarm || bytes.Equal(shape, except) || s.isOurs(line) {
		return
	}
	// An infinity that turns into NaN was a result too.
	isComputed = isComputed || s.alarm != 0 && bytes.Equal(shape, s.alarmShape)
	s.alarm, s.alarmShape, s.alarmEnd, s.awaitsRepeat = odd, shape, s.place(end), odd == value.Infinite && isComputed
	s.report(start, end, odd, isComputed && !s.awaitsRepeat)
}

func (s *Scanner) report(start, end int, odd value.Oddness, isComputed bool) {
	s.found = append(s.found, Match{Time: s.times[s.timeIndex(end)].time, Text: oneLine(s.text[start:end]), Odd: odd, Computed: isComputed})
}

func (s *Scanner) wasFinite(shape []byte, before int) bool {
	if s.neverFinite[string(shape)] {
		return false
	}
	if start, end := s.newest(shape, max(before-carriedBytes, 0), before); start < end && s.read(s.text[start:end]).odd == 0 {
		return true
	}
	if s.misses++; s.neverFinite == nil || len(s.neverFinite) == mostMisses {
		s.neverFinite = map[string]bool{}
	}
	s.neverFinite[string(shape)] = true
	return false
}

// newest returns the last whole line of a shape within a span. It is empty if there is none.
func (s *Scanner) newest(shape []byte, from, to int) (start, end int) {
	for end = from + bytes.LastIndexFunc(s.text[from:to], endsLine); end > from; end = start - 1 {
		start = from + bytes.LastIndexFunc(s.text[from:end], endsLine) + 1
		if s.shape, _ = appendShape(s.shape[:0], s.text[start:end]); bytes.Equal(s.shape, shape) {
			return start, end
		}
	}
	return 0, 0
}

// followAlarm ends an alarm that has passed, and then looks for what that has hidden.
func (s *Scanner) followAlarm() {
	const mostRounds, mostHeld = 4, 16
	s.misses, s.neverFinite = 0, nil
	for round := 0; s.alarm != 0 && round < mostRounds; round++ {
		start, end := s.newest(s.alarmShape, s.index(max(s.alarmEnd, s.end()-SearchedBytes)), len(s.text))
		if start == end {
			return
		}
		if s.read(s.text[start:end]).odd != 0 {
			if s.awaitsRepeat {
				s.report(start, end, s.alarm, true)
			}
			s.awaitsRepeat = false
			return
		}
		if len(s.found) > mostHeld+len(s.Table.patterns) { // nobody has taken them, so only the latest state matters
			s.found = slices.DeleteFunc(s.found, func(m Match) bool { return m.Section == "" })
		}
		s.report(start, end, 0, false)
		s.alarm, s.checked = 0, s.alarmEnd
		s.checkNumbersExcept(s.alarmShape)
	}
}
