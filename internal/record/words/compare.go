package words

import (
	"fmt"
	"hash/maphash"
	"math"
	"math/big"
	"regexp"
	"strings"
)

// Tolerance says how far two reals may be apart: by a share of the larger one, or by an amount.
type Tolerance struct{ Relative, Absolute float64 }

// Allows takes NaN for equal to NaN, and an infinity only to itself.
func (t Tolerance) Allows(a, b float64) bool {
	if a == b || math.IsNaN(a) && math.IsNaN(b) {
		return true
	}
	return !math.IsInf(a, 0) && !math.IsInf(b, 0) && math.Abs(a-b) <= max(t.Relative*max(math.Abs(a), math.Abs(b)), t.Absolute)
}

// allowsPrinted looks at all digits where a float64 has too few, or too small a range, as for quad precision.
func (t Tolerance) allowsPrinted(x, y Word) bool {
	const rounding = 1e-15
	a, b := x.Value(), y.Value()
	isInRange := math.Abs(a) > 1e-300 && math.Abs(a) < 1e300
	if isClose := a == b || math.Abs(a-b) <= rounding*math.Abs(a); !isClose || isInRange && t.Relative > rounding {
		return t.Allows(a, b)
	}
	p, q := x.precise(), y.precise()
	if p == nil || q == nil {
		return p == q && t.Allows(a, b)
	}
	apart := new(big.Float).Sub(p, q)
	if apart.Abs(apart); p.Abs(p).Cmp(q.Abs(q)) < 0 {
		p = q
	}
	return apart.Cmp(p.Mul(p, big.NewFloat(t.Relative))) <= 0 || apart.Cmp(big.NewFloat(t.Absolute)) <= 0
}

// precise returns nil for NaN and the infinities.
func (w Word) precise() *big.Float {
	text, base := strings.ToLower(w.Text), 0
	if !strings.Contains(text, "x") {
		text, base = strings.Replace(text, "d", "e", 1), 10
	}
	if x, _, err := big.ParseFloat(text, base, 512, big.ToNearestEven); err == nil && !x.IsInf() {
		return x
	}
	return nil
}

// Comparer compares a text of run A with one of run B.
type Comparer struct {
	Tolerance
	Hosts Hosts
	// IDs has each run's ids of the job, and of the rank's processes and threads. One of A's equals one of B's.
	IDs [2]map[float64]bool
	// CountsDurations compares them as any other numbers and words.
	CountsDurations bool
	// PassedDuration is set when durations differ and do not count. Only the caller clears it.
	PassedDuration bool
}

// Same reports whether no word differs.
func (c *Comparer) Same(a, b string) bool {
	return a == b || c.sameWords(c.Hosts.Scan(a), c.Hosts.Scan(b))
}

func (c *Comparer) sameWords(inA, inB Scanner) bool {
	for {
		x, y := inA.Next(), inB.Next()
		if same := c.sameWord(x, y); !same || x.Kind == End {
			return same
		}
	}
}

func (c *Comparer) sameWord(x, y Word) bool {
	switch {
	case x == y:
		return true
	case x.Kind == Integer && y.Kind == Integer: // by their digits, since a float64 holds only 53 bits
		return sameInteger(x.Text, y.Text) || c.IDs[0][x.Value()] && c.IDs[1][y.Value()]
	case x.IsNumber() && y.IsNumber(): // %g prints the real 1.0 as 1
		return c.allowsPrinted(x, y)
	case x.Kind == Duration && y.Kind == Duration && c.CountsDurations:
		return c.sameWords(Scanner{text: x.Text, splitsDurations: true}, Scanner{text: y.Text, splitsDurations: true})
	case x.Kind == Duration && y.Kind == Duration:
		c.PassedDuration = true
	}
	return x.Kind == y.Kind && x.Kind >= Address
}

func sameInteger(a, b string) bool {
	digits := strings.TrimLeft(a, "+-0")
	return digits == strings.TrimLeft(b, "+-0") && (digits == "" || (a[0] == '-') == (b[0] == '-'))
}

// Difference is a word that differs.
type Difference struct {
	// Name is the word's key, or the words just before it, or else its column.
	Name string
	A, B Word
}

// Differences returns the words that differ, or nil if the texts are not built alike.
func (c *Comparer) Differences(a, b string) (found []Difference) {
	const most = 100
	inA, inB := c.Hosts.Scan(a), c.Hosts.Scan(b)
	for len(found) < most {
		switch x, y := inA.Next(), inB.Next(); {
		case x.Kind == End && y.Kind == End:
			return found
		case c.sameWord(x, y):
		case x.Kind == End || y.Kind == End || x.Kind == Mark || y.Kind == Mark:
			return nil
		default:
			found = append(found, Difference{nameAtEnd(a[:inA.at-len(x.Text)]), x, y})
		}
	}
	return found
}

// These match the end of the text before a value: a key with any start of its value, or up to three words that are no key's value.
var (
	lastKey   = regexp.MustCompile(`([\pL_][\pL\w.]*)=[^\s=]*$`)
	lastWords = regexp.MustCompile(`(?:^|[^\pL\w.=])([\pL_][\pL\w.]*(?: [\pL_][\pL\w.]*){0,2})[ :=(]*$`)
)

func nameAtEnd(before string) string {
	for _, label := range []*regexp.Regexp{lastKey, lastWords} {
		if match := label.FindStringSubmatch(before[max(len(before)-200, 0):]); match != nil {
			return match[1]
		}
	}
	return fmt.Sprint("column ", len(strings.Fields(before+"x")))
}

// Likeness is larger for texts that are more likely to tell of the same thing. What says which thing, such
// as a step or a cell, is as a rule an integer, and stands before the results. So equal numbers count, and most of all those before the first difference.
func (c *Comparer) Likeness(a, b string) (score int) {
	inA, inB := c.Hosts.Scan(a), c.Hosts.Scan(b)
	worth := 1 << 10
	for x, y := inA.Next(), inB.Next(); x.Kind != End && y.Kind != End; x, y = inA.Next(), inB.Next() {
		if !c.sameWord(x, y) {
			worth = 1
		} else if x.IsNumber() {
			score += worth
		}
	}
	return score
}

var seed = maphash.MakeSeed()

func mix(hash, more uint64) uint64 {
	hash = (hash ^ more) * 0x9e3779b97f4a7c15
	return hash ^ hash>>32
}

// Statement returns a hash that stands for the statement which has logged a message. It is made
// of the names alone, since a text log has no format string, and a new build has other lines.
func (h Hosts) Statement(channel, message string) uint64 {
	hash, in := maphash.String(seed, channel), h.Scan(message)
	for w := in.Next(); w.Kind != End; w = in.Next() {
		if w.Kind == Name && !isDigit(w.Text[0]) {
			hash = mix(hash, maphash.String(seed, w.Text))
		}
	}
	return hash
}

// Columns has a bit for each number of a text. Those from the 64th on share the last.
type Columns uint64

// Reals returns the numbers that are reals.
func (c *Comparer) Reals(text string) (reals Columns) {
	in, column := c.Hosts.Scan(text), 0
	for w := in.Next(); w.Kind != End; w = in.Next() {
		if w.Kind == Real {
			reals |= 1 << min(column, 63)
		}
		if w.IsNumber() {
			column++
		}
	}
	return reals
}

// HasOddNumber reports whether a text has a NaN or an infinity.
func (h Hosts) HasOddNumber(text string) bool {
	in := h.Scan(text)
	for w := in.Next(); w.Kind != End; w = in.Next() {
		if w.Kind == Real && strings.ContainsAny(w.Text, "nN") {
			return true
		}
	}
	return false
}

// Key helps to find a text among many. Texts that are the Same have one Hash, and their Sizes are close.
type Key struct {
	Hash uint64
	Size float64
}

// Key leaves the numbers in inexact out of the hash, and sums them up as the size.
func (c *Comparer) Key(text string, inexact Columns) (key Key) {
	in, column := c.Hosts.Scan(text), 0
	for w := in.Next(); w.Kind != End; w = in.Next() {
		switch {
		case w.IsNumber():
			x, part := w.Value(), uint64(0)
			switch {
			case math.IsNaN(x):
				part = 1
			case inexact>>min(column, 63)&1 != 0 && !math.IsInf(x, 0):
				key.Size += math.Abs(x) / float64(column+1) // so that it matters which number stands where
			case x != 0 && !c.IDs[0][x] && !c.IDs[1][x]:
				part = math.Float64bits(x)
			}
			key.Hash, column = mix(key.Hash+1, part), column+1
		case w.Kind == Duration && c.CountsDurations: // so that the one with the nearest number is tried first
			first := Scanner{text: w.Text, splitsDurations: true}
			key.Hash, key.Size = mix(key.Hash, uint64(w.Kind)), key.Size+math.Abs(first.Next().Value())
		case w.Kind >= Address:
			key.Hash = mix(key.Hash, uint64(w.Kind))
		default:
			key.Hash = mix(key.Hash, maphash.String(seed, w.Text))
		}
	}
	return key
}
