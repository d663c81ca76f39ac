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
	"github.com/hpclog/hpclog/internal/read/search"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// Selection is the filter flags as the user typed them.
type Selection struct {
	Channels, Ranks, Threads, Fields []string
	Level, Since, Until, Pattern     string
}

// filter takes the entries that pass all its tests. It is for one goroutine.
type filter []func(*logfile.Entry) bool

func (f filter) takes(e *logfile.Entry) bool {
	for _, test := range f {
		if !test(e) {
			return false
		}
	}
	return true
}

// query returns what the flags ask for.
func (s *Selection) query(now time.Time) (*logfile.Query, error) {
	_, hints, err := s.compile(now)
	return &logfile.Query{Hints: hints, NewTest: func() func(*logfile.Entry) bool {
		if f, _, _ := s.compile(now); len(f) > 0 {
			return f.takes
		}
		return nil
	}}, err
}

func (s *Selection) compile(now time.Time) (f filter, hints logfile.Hints, err error) {
	add := func(flag, text string, parse func(string) (func(*logfile.Entry) bool, error)) {
		if text == "" {
			return
		}
		test, problem := parse(text)
		if f = append(f, test); problem != nil {
			err = errors.Join(err, fmt.Errorf("--%s: %w", flag, problem))
		}
	}
	least, since, until := record.Trace, int64(math.MinInt64), int64(math.MaxInt64)
	levelOf := func(string) record.Level { return record.Trace }
	hints.HasTimes = func(earliest, latest int64) bool { return latest >= since && earliest < until }
	hints.LeastLevel = func(site *record.Site) record.Level { return max(least, levelOf(site.Channel)) }
	add("level", s.Level, func(text string) (_ func(*logfile.Entry) bool, err error) {
		least, err = record.ParseLevel(text)
		return func(e *logfile.Entry) bool { return e.Level >= least }, err
	})
	add("rank", strings.Join(s.Ranks, ","), func(text string) (func(*logfile.Entry) bool, error) {
		ranks, err := settings.ParseRanks(text)
		hints.HasRank = ranks.Has
		return func(e *logfile.Entry) bool { return ranks.Has(e.Rank) }, err
	})
	add("thread", strings.Join(s.Threads, ","), threadTest)
	add("since", s.Since, func(text string) (_ func(*logfile.Entry) bool, err error) {
		since, err = settings.ParseTime(text, now)
		return func(e *logfile.Entry) bool { return e.Time >= since }, err
	})
	add("until", s.Until, func(text string) (_ func(*logfile.Entry) bool, err error) {
		until, err = settings.ParseTime(text, now)
		return func(e *logfile.Entry) bool { return e.Time < until }, err
	})
	add("channel", strings.Join(s.Channels, ","), func(text string) (_ func(*logfile.Entry) bool, err error) {
		levelOf, err = channelLevels(text)
		return func(e *logfile.Entry) bool { return e.Level >= levelOf(e.Channel) }, err
	})
	add("grep", s.Pattern, patternTest)
	hints.Terms = search.Terms(s.Pattern)
	for _, field := range s.Fields {
		add("field", field, fieldTest)
	}
	return f, hints, err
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

// channelLevels reads HPCLOG_TRACE's grammar. A list that only turns channels off leaves the others on.
func channelLevels(text string) (func(channel string) record.Level, error) {
	rules, err := channelRules(text)
	unnamed := record.Trace
	if slices.ContainsFunc(rules, func(r settings.Rule) bool { return r.Level != settings.Off }) {
		unnamed = settings.Off
	}
	return func(channel string) record.Level {
		if level := rules.Level(channel, unnamed); level != settings.Off {
			return level
		}
		return record.Fatal + 1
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
