package numbers

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/words"
)

// Quantity is what the numbers at one place of a statement measure.
type Quantity struct {
	// ID counts from 1.
	ID int `json:"id"`
	// Name is a field's key or a column's heading. List gives one to all others.
	Name    string `json:"name"`
	Channel string `json:"channel"`
	// Unit is that of its first value, or "".
	Unit string `json:"unit"`

	isField bool
	// place is "" for printed lines. before and after are the text of its first shape around it.
	place, before, after string
	// column is which of the record's numbers it is, or of a field's list, from 1.
	column int

	// first is the text of its first value.
	first                        string
	values, notFinite, tooWide   int
	hasFraction, varies, hasHuge bool
	endsNotFinite                bool
}

func (q *Quantity) count(k kind, text string) {
	q.values, q.varies, q.endsNotFinite = q.values+1, q.varies || text != q.first, k >= notFinite
	switch k {
	case fraction:
		q.hasFraction, q.hasHuge = true, q.hasHuge || isHuge(text)
	case notFinite:
		q.notFinite++
	case tooWide:
		q.tooWide++
	}
}

// isHuge reports whether a number has an exponent of 30 or more, as few have in a run that is well.
func isHuge(text string) bool {
	at := strings.LastIndexByte(text, '+')
	if at <= 0 {
		return false
	}
	exponent, _ := strconv.Atoi(text[at:])
	return exponent >= 30
}

// mostListed is more than anybody looks through.
const mostListed = 500

// List returns the quantities that are worth a chart, each with a name of its own, and the one to show first at the start.
// It also returns how many more there are. A number that a message has only once is not counted.
func (s *Scanner) List() (list []Quantity, more int) {
	interests := map[int]int{}
	for _, q := range s.quantities {
		if q.values > q.tooWide && (q.isField || q.values > 1 || q.notFinite > 0 && q.before != "") {
			list = append(list, q.named())
			interests[q.ID] = list[len(list)-1].interest()
		}
	}
	slices.SortFunc(list, func(a, b Quantity) int { return cmp.Or(interests[b.ID]-interests[a.ID], b.values-a.values, a.ID-b.ID) })
	list, more = list[:min(len(list), mostListed)], max(len(list)-mostListed, 0)
	tellApart(list)
	return list, more
}

var (
	result   = words.Pattern(`(?i)resid|loss|\bres\b|\|\||rnorm`)
	measured = words.Pattern(`(?i)err|norm|energ|toteng|etot|objective|conv|accura`)
	// timing has the settings too.
	timing  = words.Pattern(`(?i)\bdt\b|delta_?t|time|duration|elapsed|_ns\b|\blr\b|rate|tol|max`)
	counter = words.Pattern(`(?i)\b(?:seq|nth|step|iter|iteration|epoch)(?: …)?$`)
)

// interest is high for what shows whether a run has gone wrong: a number that became NaN or huge, or a residual.
func (q *Quantity) interest() (sum int) {
	for _, sign := range []struct {
		holds  bool
		points int
	}{
		{q.endsNotFinite && q.notFinite+q.tooWide < q.values, 14},
		{q.hasHuge && !isHuge(q.first), 10},
		{result().MatchString(q.Name), 6},
		{measured().MatchString(q.Name), 2},
		{q.hasFraction, 1},
		{timing().MatchString(q.Name), -4},
		{q.Unit != "", -4},
		{counter().MatchString(q.Name), -5},
		{!q.varies && q.notFinite == 0, -7},
		{record.JoinsRanks(q.Channel), -20},
	} {
		if sign.holds {
			sum += sign.points
		}
	}
	return sum
}
