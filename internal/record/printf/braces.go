package printf

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/hpclog/hpclog/internal/record/value"
)

// The types of a std::format's arguments. Programs have the letters compiled in, through hpclog.hpp.
const (
	typeSigned    = 'i'
	typeUnsigned  = 'u'
	typeBool      = 'b'
	typeChar      = 'c'
	typeFloat     = 'f'
	typeDouble    = 'd'
	typeExtended  = 'L' // the bytes of x86's 80-bit long double
	typeQuad      = 'Q' // those of a 128-bit one
	typeString    = 's'
	typePointer   = 'p'
	typeNumbers   = 'n'
	typeComposite = 'R' // a range, a tuple, a duration or a dump of bytes
)

var kindOfType = map[byte]value.Kind{
	typeSigned: value.Int, typeUnsigned: value.Uint, typeBool: value.Bool, typeChar: value.Int, typeFloat: value.Float32, typeDouble: value.Float,
	typeExtended: value.String, typeQuad: value.String, typeString: value.String, typePointer: value.Pointer, typeNumbers: value.Numbers,
	typeComposite: value.String,
}

// replacement is what a field such as {0:*^8} has beyond a conversion.
type replacement struct {
	// The indexes of its arguments. Those of the width and precision count only if these are fromArgument.
	index, widthIndex, precisionIndex int
	argumentType                      byte
	fill                              string
	align                             byte // 0 for the type's default
	// composite is the specification of such an argument. What it means depends on the elements.
	composite string
}

// maxArguments bounds the work of finding an argument by its index. hpclog.hpp has the same limit.
const maxArguments = 64

type braceParser struct {
	rest, types string
	next        int // the argument of the next field that names none
	err         error
}

// ParseBraces returns the plan for a format of C++'s std::format. types has a letter for each argument.
// The compiler has checked the format, so this refuses only what cannot be followed.
func ParseBraces(format, types string) (*Plan, error) {
	plan := new(Plan)
	for _, letter := range []byte(types) {
		kind, known := kindOfType[letter]
		if !known || len(types) > maxArguments {
			return nil, fmt.Errorf("format %q: unsupported arguments %q", format, types)
		}
		plan.Kinds = append(plan.Kinds, kind)
	}
	p := braceParser{rest: format, types: types}
	before := p.text()
	for ; p.take("{") != 0 && p.err == nil; before = p.text() {
		c := p.field()
		c.before = NewConstant(before)
		plan.scattered = plan.scattered || c.braces.index != len(plan.conversions) || c.width == fromArgument || c.precision == fromArgument
		plan.conversions = append(plan.conversions, c)
	}
	if p.err != nil {
		return nil, fmt.Errorf("format %q: %w", format, p.err)
	}
	plan.tail, plan.scattered = NewConstant(before), plan.scattered || len(plan.conversions) != len(types)
	for i := 0; i < len(plan.conversions) && !plan.scattered; i++ {
		plan.conversions[i].preferPrintf()
	}
	return plan, nil
}

// take consumes the next byte if it is one of choices, and otherwise returns 0.
func (p *braceParser) take(choices string) (taken byte) {
	if p.rest != "" && strings.IndexByte(choices, p.rest[0]) >= 0 {
		taken, p.rest = p.rest[0], p.rest[1:]
	}
	return taken
}

func (p *braceParser) close() {
	if p.take("}") == 0 {
		p.err = errors.New("a field does not end where it should")
	}
}

// text reads up to the next field.
func (p *braceParser) text() string {
	var text []byte
	for ; p.rest != ""; p.rest = p.rest[1:] {
		if strings.HasPrefix(p.rest, "{{") || strings.HasPrefix(p.rest, "}}") {
			p.rest = p.rest[1:]
		} else if p.rest[0] == '{' {
			break
		}
		text = append(text, p.rest[0])
	}
	return string(text)
}

func (p *braceParser) number() (n int, found bool) {
	if found = p.rest != "" && p.rest[0] >= '0' && p.rest[0] <= '9'; found {
		n, p.rest = parseCount(p.rest)
	}
	return n, found
}

func (p *braceParser) argument() (index int, argumentType byte) {
	index, named := p.number()
	if !named {
		index, p.next = p.next, p.next+1
	}
	if index >= len(p.types) {
		p.err = errors.New("too few arguments")
		return 0, 0
	}
	return index, p.types[index]
}

// count reads a width or a precision.
func (p *braceParser) count() (n, index int) {
	if p.take("{") == 0 {
		n, _ = p.number()
		return n, 0
	}
	index, argumentType := p.argument()
	if p.close(); argumentType != typeSigned && argumentType != typeUnsigned {
		p.err = errors.New("a width or precision is no integer")
	}
	return fromArgument, index
}

// field reads what follows an opening brace.
func (p *braceParser) field() conversion {
	index, argumentType := p.argument()
	c := newReplacement(argumentType)
	c.braces.index = index
	switch {
	case p.take(":") == 0 || strings.HasPrefix(p.rest, "}"):
	case argumentType == typeComposite:
		c.braces.composite, _, _ = strings.Cut(p.rest, "}")
		p.rest = p.rest[len(c.braces.composite):]
	default:
		p.specification(&c)
	}
	p.close()
	return c
}

func newReplacement(argumentType byte) conversion {
	return conversion{braces: &replacement{fill: " ", argumentType: argumentType}, precision: absent, bits: 64}
}

func (p *braceParser) fillAndAlign(r *replacement) {
	if _, size := utf8.DecodeRuneInString(p.rest); len(p.rest) > size && strings.IndexByte("<^>", p.rest[size]) >= 0 {
		r.fill, p.rest = p.rest[:size], p.rest[size:]
	}
	r.align = p.take("<^>")
}

func (p *braceParser) specification(c *conversion) {
	p.fillAndAlign(c.braces)
	sign := p.take("+- ")
	c.plus, c.space = sign == '+', sign == ' '
	c.alt = p.take("#") != 0
	c.zero = p.take("0") != 0
	c.width, c.braces.widthIndex = p.count()
	if p.take(".") != 0 {
		c.precision, c.braces.precisionIndex = p.count()
	}
	p.take("L") // the locale is always "C"
	c.verb = p.take("aAbBcdeEfFgGopPsxX?")
}

// preferPrintf turns the most common fields into their equals in printf, for which encoders have quicker code.
func (c *conversion) preferPrintf() {
	if c.width != 0 || c.precision != absent || c.plus || c.space || c.alt {
		return
	}
	same := map[[2]byte]byte{{typeSigned, 0}: 'd', {typeSigned, 'd'}: 'd', {typeString, 0}: 's', {typeString, 's'}: 's', {typeDouble, 'f'}: 'f'}
	if verb, found := same[[2]byte{c.braces.argumentType, c.verb}]; found {
		c.verb, c.plain, c.braces = verb, true, nil
	}
}
