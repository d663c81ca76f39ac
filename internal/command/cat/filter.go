package cat

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/read/search"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// Selection is the filter flags as the user typed them.
type Selection struct {
	Channels, Ranks, Threads, Fields, Places []string
	Level, Since, Until, Pattern             string
	Invert                                   bool
}

// selector is a Selection made ready. As in cat | grep, the stream is the records to look at, and the match is sought among them.
type selector struct {
	stream, match filter
	// These learn from the tests what the user should be told.
	fields []*fieldTest
	places []*place
}

// compile sorts the flags into three groups, from broad to narrow. The narrowest that is not empty is the match.
func (s *Selection) compile(now time.Time) (c selector, err error) {
	var origin, source, content filter
	add := func(group *filter, flag, text string, parse func(string) (condition, error)) {
		if text == "" {
			return
		}
		parsed, problem := parse(text)
		if *group = append(*group, parsed); problem != nil {
			err = errors.Join(err, fmt.Errorf("--%s: %w", flag, problem))
		}
	}
	add(&source, "level", s.Level, levelCondition)
	add(&origin, "rank", strings.Join(s.Ranks, ","), func(text string) (condition, error) {
		ranks, err := settings.ParseRanks(text)
		return rankCondition(ranks.Has), err
	})
	add(&origin, "thread", strings.Join(s.Threads, ","), threadCondition)
	add(&origin, "since", s.Since, func(text string) (condition, error) {
		since, err := settings.ParseTime(text, now)
		return timeCondition(since, endOfTime), err
	})
	add(&origin, "until", s.Until, func(text string) (condition, error) {
		until, err := settings.ParseTime(text, now)
		return timeCondition(-endOfTime, until-1), err
	})
	add(&source, "channel", strings.Join(s.Channels, ","), channelCondition)
	add(&content, "place", strings.Join(s.Places, ","), func(text string) (_ condition, err error) {
		c.places, err = parsePlaces(text)
		return placeCondition(c.places), err
	})
	add(&content, "grep", s.Pattern, patternCondition)
	for _, text := range s.Fields {
		add(&content, "field", text, func(text string) (condition, error) {
			field, err := parseFieldTest(text)
			c.fields = append(c.fields, field)
			return field.condition(), err
		})
	}
	for _, group := range []filter{origin, source, content} {
		if len(group) > 0 {
			c.stream, c.match = slices.Concat(c.stream, c.match), group
		}
	}
	if s.Invert {
		if len(c.match) == 0 {
			return c, errors.New("--invert-match: " + needsMatch)
		}
		c.match = c.match.inverted()
	}
	return c, err
}

const needsMatch = "say what to match, as with --grep, --field, --place or --level"

// whole returns the filter of the records that match.
func (c *selector) whole() filter { return slices.Concat(c.stream, c.match) }

func levelCondition(text string) (condition, error) {
	least, err := record.ParseLevel(text)
	return condition{
		newTest: stateless(func(e *logfile.Entry) bool { return e.Level >= least }),
		Hints:   logfile.Hints{LeastLevel: func(*record.Site) record.Level { return least }},
	}, err
}

func rankCondition(has func(rank int) bool) condition {
	return condition{newTest: stateless(func(e *logfile.Entry) bool { return has(e.Rank) }), Hints: logfile.Hints{HasRank: has}}
}

const endOfTime = 1<<63 - 1

func timeCondition(first, last int64) condition {
	return condition{
		newTest: stateless(func(e *logfile.Entry) bool { return e.Time >= first && e.Time <= last }),
		Hints:   logfile.Hints{HasTimes: func(earliest, latest int64) bool { return latest >= first && earliest <= last }},
	}
}

func threadCondition(text string) (condition, error) {
	threads, err := settings.ParseRanks(strings.NewReplacer("t", "", "T", "").Replace(text))
	if err != nil {
		err = fmt.Errorf("%q is not a list of thread ids (write 37734,37740)", text)
	}
	return condition{newTest: stateless(func(e *logfile.Entry) bool { return threads.Has(int(e.Thread)) })}, err
}

func channelRules(text string) (rules settings.Rules, err error) {
	err = rules.Add(strings.ReplaceAll(text, "+", ","))
	return rules, err
}

// channelCondition reads HPCLOG_TRACE's grammar.
func channelCondition(text string) (condition, error) {
	rules, err := channelRules(text)
	unnamed := rules.UnnamedInFilter()
	levelOf := func(channel string) record.Level {
		if level := rules.Level(channel, unnamed); level != settings.Off {
			return level
		}
		return noLevel
	}
	return condition{
		newTest: stateless(func(e *logfile.Entry) bool { return e.Level >= levelOf(e.Channel) }),
		Hints:   logfile.Hints{LeastLevel: func(site *record.Site) record.Level { return levelOf(site.Channel) }},
		isSure:  func(site *record.Site) bool { return levelOf(site.Channel) == record.Trace },
	}, err
}

func patternCondition(text string) (condition, error) {
	pattern, err := regexp.Compile(text)
	return condition{Hints: logfile.Hints{Terms: search.Terms(text)}, newTest: func() test {
		var scratch []byte
		return func(e *logfile.Entry) bool {
			_, body := e.Shown(&scratch)
			return pattern.Match(body)
		}
	}}, err
}
