package cat

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// fieldTest is one --field.
type fieldTest struct {
	key, operator, wanted string
	limit                 amount
	// outcomes are the results of cmp.Compare that satisfy the operator. isOrdered is set unless that is = or !=.
	outcomes  []int
	isOrdered bool
	// inNanos is set if the key's name says that its numbers are nanoseconds.
	inNanos bool

	// These are set once a record has had the key, a NaN that could not be ordered, and the wrong one of a number and a duration.
	isSeen, sawNaN, sawOtherUnit atomic.Bool
}

var comparison = regexp.MustCompile(`(?s)^\s*(.*?)\s*(?:(!=|<=|>=|==|=|<|>)\s*(.*?))?\s*$`)

var outcomes = map[string][]int{"=": {0}, "==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

func parseFieldTest(text string) (*fieldTest, error) {
	parts := comparison.FindStringSubmatch(text)
	t := &fieldTest{key: parts[1], operator: parts[2], wanted: settings.Clean(parts[3]), outcomes: outcomes[parts[2]]}
	t.isOrdered, t.inNanos = strings.ContainsAny(t.operator, "<>"), strings.HasSuffix(t.key, "_ns")
	if t.limit = parseAmount(t.wanted); t.limit.unit == noAmount && (t.isOrdered || t.inNanos) {
		t.limit = parseAmount(strings.ToLower(strings.ReplaceAll(t.wanted, " ", ""))) // such as 1 MS
	}
	switch {
	case t.key == "" || t.isOrdered && t.limit.unit == noAmount:
		return t, fmt.Errorf("%q is no test of a field (write KEY, KEY=VALUE, KEY!=VALUE, KEY>NUMBER or KEY>1.5ms)", text)
	case t.operator == "=" && strings.IndexAny(t.wanted, "<>!") == 0 && parseAmount(strings.TrimSpace(t.wanted[1:])).unit != noAmount:
		return t, fmt.Errorf("%q: write %s%c=%s, or == for that very text", text, t.key, t.wanted[0], strings.TrimSpace(t.wanted[1:]))
	case t.isOrdered && math.IsNaN(t.limit.real):
		return t, fmt.Errorf("%q: nothing is above or below NaN (write %s=nan)", text, t.key)
	}
	return t, nil
}

func (t *fieldTest) condition() condition {
	isKey := func(key record.Key) bool { return key.Name == t.key }
	return condition{
		Hints:  onlyIf(func(site *record.Site) bool { return slices.ContainsFunc(site.Keys, isKey) || t.mayBeNestedIn(site) }),
		isSure: func(site *record.Site) bool { return t.operator == "" && slices.ContainsFunc(site.Keys, isKey) },
		newTest: func() test {
			var shown []byte
			return func(e *logfile.Entry) bool {
				field := format.FindField(e.Event(), t.key)
				if field.Kind == 0 {
					return false
				}
				raise(&t.isSeen)
				return t.operator == "" || t.passes(field, &shown)
			}
		},
	}
}

func (t *fieldTest) mayBeNestedIn(site *record.Site) bool {
	return slices.ContainsFunc(site.Keys, func(key record.Key) bool { return key.Kind.IsText() && format.LeadsInto(t.key, key.Name) })
}

// passes goes by the value as the logs show it, so that all formats agree.
func (t *fieldTest) passes(field record.Field, shown *[]byte) bool {
	var got amount
	switch {
	case t.limit.unit == noAmount:
	case field.Kind == value.Int:
		got = wholeAmount(int64(field.Number), plainNumber)
	case field.Kind == value.Float && math.Abs(math.Float64frombits(field.Number)) < 1<<53:
		got = amount{unit: plainNumber, real: math.Float64frombits(field.Number)}
	default:
		*shown = format.AppendUnquoted((*shown)[:0], field)
		got = parseAmount(string(*shown))
	}
	switch {
	case got.unit == noAmount:
	case t.isOrdered && math.IsNaN(got.real):
		raise(&t.sawNaN)
	case got.unit == t.limit.unit || t.inNanos || got.unit == nanoseconds && t.limit.real == 0:
		return slices.Contains(t.outcomes, got.compare(t.limit))
	case t.isOrdered:
		raise(&t.sawOtherUnit)
	}
	if t.isOrdered {
		return false
	}
	*shown = format.AppendUnquoted((*shown)[:0], field)
	return (string(*shown) == t.wanted) != (t.operator == "!=")
}

// remarks tells of values that the test could not judge.
func (t *fieldTest) remarks() (all []string) {
	if t.sawNaN.Load() {
		all = append(all, fmt.Sprintf("%q is NaN in some records, which is neither above nor below %s: --field %s=nan finds them", t.key, t.wanted, t.key))
	}
	switch {
	case !t.sawOtherUnit.Load():
	case t.limit.unit == nanoseconds:
		all = append(all, fmt.Sprintf("%q is a number without a unit in some records, which cannot be compared with %s", t.key, t.wanted))
	default:
		all = append(all, fmt.Sprintf("%q is a duration in some records: give %s a unit, as in %sms", t.key, t.wanted, t.wanted))
	}
	return all
}
