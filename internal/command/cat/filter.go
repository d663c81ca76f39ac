package cat

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// Selection is the filter flags as the user typed them.
type Selection struct {
	Channels, Ranks, Threads, Fields []string
	Level, Since, Until, Pattern     string
}

// filter takes the entries that pass all its tests.
type filter []func(*logfile.Entry) bool

func (f filter) takes(e *logfile.Entry) bool {
	for _, test := range f {
		if !test(e) {
			return false
		}
	}
	return true
}

func (s *Selection) compile(now time.Time) (f filter, err error) {
	add := func(flag, text string, parse func(string) (func(*logfile.Entry) bool, error)) {
		if text == "" {
			return
		}
		test, problem := parse(text)
		if f = append(f, test); problem != nil {
			err = errors.Join(err, fmt.Errorf("--%s: %w", flag, problem))
		}
	}
	add("level", s.Level, func(text string) (func(*logfile.Entry) bool, error) {
		level, err := record.ParseLevel(text)
		return func(e *logfile.Entry) bool { return e.Level >= level }, err
	})
	add("rank", strings.Join(s.Ranks, ","), func(text string) (func(*logfile.Entry) bool, error) {
		ranks, err := settings.ParseRanks(text)
		return func(e *logfile.Entry) bool { return ranks.Has(e.Rank) }, err
	})
	add("thread", strings.Join(s.Threads, ","), threadTest)
	add("since", s.Since, func(text string) (func(*logfile.Entry) bool, error) {
		since, err := settings.ParseTime(text, now)
		return func(e *logfile.Entry) bool { return e.Time >= since }, err
	})
	add("until", s.Until, func(text string) (func(*logfile.Entry) bool, error) {
		until, err := settings.ParseTime(text, now)
		return func(e *logfile.Entry) bool { return e.Time < until }, err
	})
	add("channel", strings.Join(s.Channels, ","), channelTest)
	add("grep", s.Pattern, patternTest)
	for _, field := range s.Fields {
		add("field", field, fieldTest)
	}
	return f, err
}

func threadTest(text string) (func(*logfile.Entry) bool, error) {
	threads, err := settings.ParseRanks(strings.NewReplacer("t", "", "T", "").Replace(text))
	if err != nil {
		err = fmt.Errorf("%q is not a list of thread ids (write 37734,37740)", text)
	}
	return func(e *logfile.Entry) bool { return threads.Has(int(e.Thread)) }, err
}

func channelRules(text string) (rules settings.Rules, err error) {
	err = rules.Add(strings.ReplaceAll(text, "+", ","))
	return rules, err
}

// channelTest reads HPCLOG_TRACE's grammar. A list that only turns channels off leaves the others on.
func channelTest(text string) (func(*logfile.Entry) bool, error) {
	rules, err := channelRules(text)
	unnamed := record.Trace
	if slices.ContainsFunc(rules, func(r settings.Rule) bool { return r.Level != settings.Off }) {
		unnamed = settings.Off
	}
	return func(e *logfile.Entry) bool {
		level := rules.Level(e.Channel, unnamed)
		return level != settings.Off && e.Level >= level
	}, err
}

func patternTest(text string) (func(*logfile.Entry) bool, error) {
	pattern, err := regexp.Compile(text)
	var scratch []byte
	return func(e *logfile.Entry) bool {
		_, body := e.Shown(&scratch)
		return pattern.Match(body)
	}, err
}

var comparison = regexp.MustCompile(`(?s)^\s*(.*?)\s*(?:(!=|<=|>=|==|=|<|>)\s*(.*?))?\s*$`)

// outcomes lists the results of cmp.Compare that satisfy each operator.
var outcomes = map[string][]int{"=": {0}, "==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

func fieldTest(text string) (func(*logfile.Entry) bool, error) {
	parts := comparison.FindStringSubmatch(text)
	key, operator, wanted := parts[1], parts[2], settings.Clean(parts[3])
	limit, limitErr := strconv.ParseFloat(wanted, 64)
	ordered := strings.ContainsAny(operator, "<>")
	if key == "" || ordered && limitErr != nil {
		return nil, fmt.Errorf("%q is no test of a field (write KEY, KEY=VALUE, KEY!=VALUE or KEY>NUMBER)", text)
	}
	var shown []byte
	return func(e *logfile.Entry) bool {
		field := e.Event().Field(key)
		if field.Kind == 0 || operator == "" {
			return field.Kind != 0
		}
		shown = format.AppendValue(shown[:0], field)
		number, err := strconv.ParseFloat(string(shown), 64)
		// Beyond 2^53 a float would make different integers equal.
		if numeric := err == nil && limitErr == nil && !math.IsNaN(number); numeric && (ordered || math.Abs(number) < 1<<53) {
			return slices.Contains(outcomes[operator], cmp.Compare(number, limit))
		}
		return !ordered && slices.Contains(outcomes[operator], strings.Compare(string(shown), wanted))
	}, nil
}
