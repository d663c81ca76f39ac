package cause

import (
	"bytes"
	"slices"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// numbers is a Scanner's state for odd numbers. An alarm begins with the first, and gives way to a graver one.
// It ends if the lines of its shape are finite again, as after a step that a trainer has skipped.
type numbers struct {
	checked int64
	// The alarm is about the line that ends at alarmEnd, and the later ones of its shape are in course up to followed.
	alarm              gravity
	alarmShape         []byte
	alarmEnd, followed int64
	course             Course
	saidRepeated       bool
	// neverFinite has the shapes for which the earlier lines were searched in vain.
	neverFinite map[string]bool
	shape       []byte
}

type gravity uint8

const (
	noAlarm gravity = iota
	anyNaN
	infiniteResult
	resultIsNaN
)

// mostMisses bounds the cost, between two searches, of a flood of different lines that all are harmless.
const mostMisses = 256

// WantsAll reports whether a gap in the stream could hide the first odd number.
func (s *Scanner) WantsAll() bool { return s.alarm != resultIsNaN && s.misses < mostMisses }

func (s *Scanner) checkNumbers() { s.checkNumbersExcept(nil) }

// checkNumbersExcept goes up to the last whole line. A longer one than lineBytes counts in parts.
func (s *Scanner) checkNumbersExcept(shape []byte) {
	last := max(len(s.text)-lineBytes, 0)
	whole := last + bytes.LastIndexFunc(s.text[last:], endsLine) + 1
	for at := s.index(s.checked); s.WantsAll(); {
		wanted := anyOdd
		if s.alarm == infiniteResult {
			wanted = value.NaN
		}
		found := nextOdd(s.text, at, wanted)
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
	if s.read(line).isFinite() {
		return
	}
	shape, _ := appendShape(nil, line)
	isSame := bytes.Equal(shape, s.alarmShape)
	// An infinity that turns into NaN was a result too.
	odd, isComputed := s.Judge(line, func() bool { return isSame && s.alarm == infiniteResult || s.wasFinite(shape, start) })
	grave, state := anyNaN, record.NaN
	if odd == value.Infinite {
		grave, state = infiniteResult, record.Infinity
	} else if isComputed {
		grave = resultIsNaN
	}
	if odd == 0 || grave <= s.alarm || bytes.Equal(shape, except) || s.isOurs(line) {
		return
	}
	if !isSame {
		s.course, s.followed = Course{}, s.place(start)
	} else if s.alarm == noAlarm {
		s.followed = s.place(start)
	}
	s.alarm, s.alarmShape, s.alarmEnd, s.saidRepeated = grave, shape, s.place(end), false
	s.report(start, end, state, isComputed)
}

func (s *Scanner) report(start, end int, state string, isComputed bool) {
	s.found = append(s.found, Match{Time: s.times[s.timeIndex(end)].time, Text: s.oneLine(s.text[start:end]), State: state, Computed: isComputed})
}

func (s *Scanner) hasShape(line, shape []byte) bool {
	s.shape, _ = appendShape(s.shape[:0], line)
	return bytes.Equal(s.shape, shape)
}

// wasFinite goes by the last line of that shape.
func (s *Scanner) wasFinite(shape []byte, before int) bool {
	if s.neverFinite[string(shape)] {
		return false
	}
	for rest := s.text[max(before-carriedBytes, 0):before]; len(rest) > 0; {
		start := bytes.LastIndexFunc(rest, endsLine) + 1
		if line := rest[start:]; s.hasShape(line, shape) && s.read(line).isFinite() {
			return true
		} else if bytes.Equal(s.shape, shape) {
			break
		}
		rest = rest[:max(start-1, 0)]
	}
	if s.misses++; s.neverFinite == nil || len(s.neverFinite) == mostMisses {
		s.neverFinite = map[string]bool{}
	}
	s.neverFinite[string(shape)] = true
	return false
}

// follow adds the new whole lines of the alarm's shape to its course, and returns the last of them.
func (s *Scanner) follow() (start, end int) {
	at := s.index(max(s.followed, s.end()-SearchedBytes))
	for {
		length := bytes.IndexFunc(s.text[at:], endsLine)
		if length < 0 {
			break
		}
		if line := s.text[at : at+length]; s.hasShape(line, s.alarmShape) {
			s.course.See(s.read(line).isFinite())
			start, end = at, at+length
		}
		at += length + 1
	}
	s.followed = s.place(at)
	return start, end
}

// followAlarm ends an alarm that has passed, and then looks for what that has hidden.
func (s *Scanner) followAlarm() {
	const mostRounds, mostHeld = 4, 16
	s.misses, s.neverFinite = 0, nil
	for round := 0; s.alarm != noAlarm && round < mostRounds; round++ {
		start, end := s.follow()
		if start == end {
			return
		}
		if !s.course.HasPassed() {
			if s.course.IsRepeated() && !s.saidRepeated {
				s.saidRepeated = true
				s.report(start, end, record.Repeated, false)
			}
			return
		}
		if len(s.found) > mostHeld+len(s.Table.patterns) { // nobody has taken them, so only the latest state matters
			s.found = slices.DeleteFunc(s.found, func(m Match) bool { return m.Section == "" })
		}
		s.report(start, end, record.Resumed, false)
		s.alarm, s.checked = noAlarm, s.alarmEnd
		s.checkNumbersExcept(s.alarmShape)
	}
}
