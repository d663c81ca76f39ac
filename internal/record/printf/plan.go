// Package printf formats captured arguments as the GNU C library would, in the
// "C" locale, or as C++'s std::format would.
//
// It covers the conversions whose arguments hpclog's C library logs unformatted.
// That library formats the rest itself (long double, wide characters, numbered
// arguments), and passes %m and NULL strings as the text they print.
package printf

import (
	"fmt"
	"strings"

	"github.com/hpclog/hpclog/internal/record/value"
)

// Plan is a parsed format. It is safe for concurrent use.
type Plan struct {
	// Kinds lists the values that Append takes.
	Kinds []value.Kind

	conversions []conversion
	tail        Constant
	scattered   bool // the conversions do not take the values one by one, in order
}

// Widths and precisions that are not numbers.
const (
	absent       = -1
	fromArgument = -2
)

// maxWidth keeps "%*d" from turning a small record into a huge message.
const maxWidth = value.MaxStringBytes

type conversion struct {
	before           Constant
	verb             byte
	bits             uint8 // of an integer argument
	plain            bool  // no flag and no width
	left, plus       bool
	space, alt, zero bool
	width, precision int
	braces           *replacement // nil in a format of printf
}

// Literal returns the plan that prints text as it is.
func Literal(text string) *Plan { return &Plan{tail: NewConstant(text)} }

// Parse returns the plan for format.
func Parse(format string) (*Plan, error) {
	plan := new(Plan)
	for rest, before := format, ""; ; {
		literal, spec, found := strings.Cut(rest, "%")
		before += literal
		if !found {
			plan.tail = NewConstant(before)
			return plan, nil
		}
		if after, ok := strings.CutPrefix(spec, "%"); ok {
			before += "%"
			rest = after
			continue
		}
		c := conversion{before: NewConstant(before)}
		rest = c.parse(spec)
		kind, ok := kindOf(c.verb)
		if !ok {
			return nil, fmt.Errorf("format %q: unsupported conversion %%%s", format, spec[:len(spec)-len(rest)])
		}
		for _, n := range []int{c.width, c.precision} {
			if n == fromArgument {
				plan.Kinds = append(plan.Kinds, value.Int)
			}
		}
		plan.Kinds = append(plan.Kinds, kind)
		plan.conversions = append(plan.conversions, c)
		before = ""
	}
}

func kindOf(verb byte) (value.Kind, bool) {
	switch verb {
	case 'd', 'i', 'u', 'o', 'x', 'X', 'c', 'p', SizeVerb:
		return value.Int, true
	case 'f', 'F', 'e', 'E', 'g', 'G', 'a', 'A':
		return value.Float, true
	case 's', 'm':
		return value.String, true
	}
	return 0, false
}

// parse reads what follows a percent sign and returns the rest of the format.
func (c *conversion) parse(spec string) string {
	rest := strings.TrimLeft(spec, "-+ #0")
	flags := spec[:len(spec)-len(rest)]
	c.left, c.plus, c.space = strings.Contains(flags, "-"), strings.Contains(flags, "+"), strings.Contains(flags, " ")
	c.alt, c.zero = strings.Contains(flags, "#"), strings.Contains(flags, "0")

	c.width, rest = parseCount(rest)
	c.plain = flags == "" && c.width == 0
	c.precision = absent
	if after, ok := strings.CutPrefix(rest, "."); ok {
		c.precision, rest = parseCount(after)
	}

	verb := strings.TrimLeft(rest, "hljzt")
	switch rest[:len(rest)-len(verb)] {
	case "hh":
		c.bits = 8
	case "h":
		c.bits = 16
	case "":
		c.bits = 32
	default:
		c.bits = 64
	}
	if verb == "" {
		return ""
	}
	c.verb = verb[0]
	return verb[1:]
}

func parseCount(s string) (int, string) {
	if rest, ok := strings.CutPrefix(s, "*"); ok {
		return fromArgument, rest
	}
	n := 0
	for ; s != "" && s[0] >= '0' && s[0] <= '9'; s = s[1:] {
		n = min(n*10+int(s[0]-'0'), maxWidth+1)
	}
	return n, s
}
