package settings

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hpclog/hpclog/internal/record"
)

// Off is the level of a channel that is turned off. Fatal records still pass:
// a program must not end without saying why.
const Off = record.Fatal

// Rule sets the lowest level of the channel Name and the channels below it.
// The empty name covers all.
type Rule struct {
	Name  string
	Level record.Level
}

// Rules holds at most one rule per name.
type Rules []Rule

// maxRules is small enough that the trace rules, the record rules and a
// default together fit the journal's table.
const maxRules = MaxRules / 2

// Level returns the level of the most specific rule that covers channel, or unnamed if none does.
func (rules Rules) Level(channel string, unnamed record.Level) record.Level {
	longest := -1
	for _, rule := range rules {
		if len(rule.Name) > longest && Covers(rule.Name, channel) {
			longest, unnamed = len(rule.Name), rule.Level
		}
	}
	return unnamed
}

// UnnamedInFilter returns the level of the channels that a reader's filter does not name. One that only turns channels off leaves them on.
func (rules Rules) UnnamedInFilter() record.Level {
	if slices.ContainsFunc(rules, func(r Rule) bool { return r.Level != Off }) {
		return Off
	}
	return record.Trace
}

// String returns the rules as a setting would give them.
func (rules Rules) String() string {
	items := make([]string, len(rules))
	for i, rule := range rules {
		switch name := cmp.Or(rule.Name, "all"); rule.Level {
		case record.Trace:
			items[i] = name
		case Off:
			items[i] = "-" + name
		default:
			items[i] = name + "=" + rule.Level.String()
		}
	}
	return strings.Join(items, ",")
}

// Covers reports whether name, in lower case, is channel or a dotted prefix of it.
func Covers(name, channel string) bool {
	if name == "" {
		return true
	}
	if len(channel) < len(name) || len(channel) > len(name) && channel[len(name)] != '.' {
		return false
	}
	return Lower(channel[:len(name)]) == name
}

// Lower changes only ASCII letters to lower case, as the C library does.
func Lower(name string) string {
	return strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII {
			return unicode.ToLower(r)
		}
		return r
	}, name)
}

var spacedEquals = regexp.MustCompile(`\s*=\s*`)

// words splits a list at commas, semicolons and white space.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// Add parses the items of text and adds them to rules, replacing earlier rules
// of the same name. Its error names each bad item; the others are still applied.
func (rules *Rules) Add(text string) error {
	var problems []error
	for _, item := range words(spacedEquals.ReplaceAllString(text, "=")) {
		rule, err := parseRule(Lower(item))
		if err != nil {
			problems = append(problems, fmt.Errorf("%q: %w", item, err))
			continue
		}
		*rules = slices.DeleteFunc(*rules, func(r Rule) bool { return r.Name == rule.Name })
		if len(*rules) == maxRules {
			problems = append(problems, fmt.Errorf("%q and what follows: more than %d channels named (a prefix covers its dotted children)", item, maxRules))
			break
		}
		*rules = append(*rules, rule)
	}
	return errors.Join(problems...)
}

func parseRule(item string) (Rule, error) {
	name, levelName, hasLevel := strings.Cut(item, "=")
	rule := Rule{Level: record.Trace}
	switch {
	case hasLevel:
		var err error
		if rule.Level, err = parseLevelOrOff(levelName); err != nil {
			return rule, err
		}
		if strings.HasPrefix(name, "-") {
			return rule, errors.New("give a minus or a level, not both")
		}
	case strings.HasPrefix(name, "-"):
		name, rule.Level = name[1:], Off
	default:
		if level, err := parseLevelOrOff(name); err == nil {
			return Rule{Level: level}, nil
		}
	}

	name = strings.TrimSuffix(strings.TrimPrefix(name, "+"), ".*")
	switch {
	case name == "all" || name == "*":
	case len(name) >= RuleNameBytes:
		return rule, fmt.Errorf("a channel's name has at most %d bytes", RuleNameBytes-1)
	case strings.Trim(name, "0123456789") == "" || strings.ContainsAny(name, "*\"'") || record.CleanChannel(name) != name:
		return rule, errors.New("not a channel (write NAME, NAME=LEVEL, -NAME, a level, or all)")
	default:
		rule.Name = name
	}
	return rule, nil
}

func parseLevelOrOff(name string) (record.Level, error) {
	if name == "off" || name == "none" {
		return Off, nil
	}
	return record.ParseLevel(name)
}
