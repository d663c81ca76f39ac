package printf

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"

	"github.com/hpclog/hpclog/internal/record/value"
)

// duration is one of std::chrono: count units of num/den seconds.
type duration struct {
	num, den  int64
	letter    byte
	count     value.List
	precision int
}

var unitNames = map[[2]int64]string{
	{1, 1e18}: "as", {1, 1e15}: "fs", {1, 1e12}: "ps", {1, 1e9}: "ns", {1, 1e6}: "µs", {1, 1e3}: "ms", {1, 100}: "cs", {1, 10}: "ds",
	{1, 1}: "s", {60, 1}: "min", {1000, 1}: "ks", {3600, 1}: "h", {86400, 1}: "d",
}

// appendDuration takes a specification such as ">12.3%H:%M:%S".
func (r *compositeReader) appendDuration(dst []byte, spec string) []byte {
	d := duration{num: int64(r.number(8)), den: int64(r.number(8)), letter: byte(r.number(1)), precision: absent}
	d.count = r.scalar(d.letter)
	r.stopped = r.stopped || d.num <= 0 || d.den <= 0 || strings.IndexByte("iufdLQ", d.letter) < 0
	if r.stopped {
		return dst
	}
	start, whole, p := len(dst), newReplacement(typeString), braceParser{rest: spec}
	p.fillAndAlign(whole.braces)
	whole.width, _ = p.number()
	if p.take(".") != 0 {
		d.precision, _ = p.number()
		d.precision = min(d.precision, mostPlaces)
	}
	return whole.realign(d.append(dst, cmp.Or(p.rest, "%Q%q")), start)
}

// mostPlaces is beyond any clock, and keeps the arithmetic short.
const mostPlaces = 64

func (d *duration) isReal() bool { return d.letter != typeSigned && d.letter != typeUnsigned }

func (d *duration) appendCount(dst []byte, verb byte, precision int) []byte {
	c := newReplacement(d.letter)
	if d.isReal() {
		c.verb, c.precision = verb, precision
	}
	return c.appendReplacement(dst, new(d.count))
}

func (d *duration) unit() string {
	if name, known := unitNames[[2]int64{d.num, d.den}]; known {
		return name
	}
	return "[" + big.NewRat(d.num, d.den).RatString() + "]s"
}

func (d *duration) append(dst []byte, layout string) []byte {
	var clock map[byte]string
	for i := 0; i < len(layout); i++ {
		if layout[i] != '%' || i+1 == len(layout) {
			dst = append(dst, layout[i])
			continue
		}
		i++
		switch letter := layout[i]; {
		case letter == 'Q' && d.precision == absent:
			dst = d.appendCount(dst, 'g', absent)
		case letter == 'Q':
			dst = d.appendCount(dst, 'f', d.precision)
		case letter == 'q':
			dst = append(dst, d.unit()...)
		case strings.IndexByte("nt%", letter) >= 0:
			dst = append(dst, "\n\t%"[strings.IndexByte("nt%", letter)])
		case clock == nil:
			clock = d.clock(strings.Contains(layout, "%j"))
			dst = append(append(dst, clock['-']...), clock[letter]...)
		default:
			dst = append(dst, clock[letter]...)
		}
	}
	return dst
}

// clock returns the text for each letter, and for '-' the sign. The hours end at 23 only if the days are shown too.
func (d *duration) clock(withDays bool) map[byte]string {
	shortest := string(d.appendCount(nil, 0, absent))
	seconds, isFinite := new(big.Rat).SetString(shortest)
	if !isFinite {
		return map[byte]string{'j': shortest, 'H': shortest, 'M': shortest, 'S': shortest, 'R': shortest, 'T': shortest}
	}
	texts := map[byte]string{}
	if seconds.Sign() < 0 {
		texts['-'] = "-"
	}
	places := d.places(seconds.IsInt())
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	seconds.Mul(seconds.Abs(seconds), big.NewRat(d.num, d.den))
	rest := new(big.Int).Mul(seconds.Num(), scale)
	rest.Quo(rest, seconds.Denom())
	split := func(size *big.Int) (part *big.Int) {
		_, part = rest.QuoRem(rest, size, new(big.Int))
		return part
	}
	fraction := split(scale)
	texts['S'] = fmt.Sprintf("%02d", split(big.NewInt(60)))
	if places > 0 {
		texts['S'] += fmt.Sprintf(".%0*d", places, fraction)
	}
	texts['M'] = fmt.Sprintf("%02d", split(big.NewInt(60)))
	texts['H'] = fmt.Sprintf("%02d", rest)
	if withDays {
		texts['H'] = fmt.Sprintf("%02d", split(big.NewInt(24)))
		texts['j'] = rest.String()
	}
	texts['R'] = texts['H'] + ":" + texts['M']
	texts['T'] = texts['R'] + ":" + texts['S']
	return texts
}

// places returns how many digits the seconds have after the point: as many as show one unit exactly, or else 6.
func (d *duration) places(isWhole bool) int {
	const usual, most = 6, 18
	if d.precision != absent {
		return d.precision
	}
	for places, power := 0, int64(1); places <= most; places, power = places+1, power*10 {
		if power%d.den == 0 && (isWhole || places >= usual) {
			return places
		}
	}
	return usual
}
