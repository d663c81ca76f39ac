package device

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/record/value"
)

const maxValues = (RecordWords - RecordValues) / 2

type statement struct {
	place             record.Place
	level             record.Level
	condition, format string
	sites             map[[2]uint32]*record.Site // by shape and kinds
}

// statement returns nil while its text is not all there.
func (r *Reader) statement(number uint32) *statement {
	if r.statements[number] != nil {
		return r.statements[number]
	}
	at := Sites + number*SiteWords
	var raw []byte
	for i := uint32(StatementText); i < SiteWords; i++ {
		raw = binary.LittleEndian.AppendUint32(raw, r.load(at+i))
	}
	text, _, _ := strings.Cut(string(raw), "\x00")
	place := r.load(at + StatementPlace)
	if hashText(place, text)|1 != r.load(at+StatementKey) || text == "" {
		return nil
	}
	parts := append(strings.SplitN(text, "\x1f", 5), "", "", "", "") // a long text is cut
	r.statements[number] = &statement{
		place: record.Place{Function: parts[0], Channel: parts[1], File: parts[2], Line: int(place >> 3)},
		level: min(record.Level(place&7), record.Fatal), condition: parts[3], format: parts[4], sites: map[[2]uint32]*record.Site{},
	}
	return r.statements[number]
}

type kernelRecord struct {
	statement *statement
	words     [RecordWords]uint32
}

func (r *Reader) record(ticket uint32) (found kernelRecord, whole bool) {
	sum := uint32(1)
	for i := range uint32(RecordWords) {
		if found.words[i] = r.load(Records + ticket%RecordCount*RecordWords + i); i != RecordSum {
			sum = mix(sum, found.words[i])
		}
	}
	if sum == found.words[RecordSum] && found.words[RecordTicket] == ticket {
		found.statement = r.statement(found.words[RecordShape] % SiteCount)
	}
	return found, found.statement != nil
}

func (r *kernelRecord) dimensions() int { return min(max(int(r.words[RecordShape]>>16&15), 1), 3) }

func (r *kernelRecord) count() int { return min(int(r.words[RecordShape]>>20), maxValues) }

func (r *kernelRecord) kind(i int) value.Kind {
	return value.Kind(r.words[RecordKinds] >> (4 * i) & 15)
}

// value converts, since a kernel's compiler does not check formats.
func (r *kernelRecord) value(i int, wanted value.Kind) uint64 {
	bits := uint64(r.words[RecordValues+2*i]) | uint64(r.words[RecordValues+2*i+1])<<32
	if r.kind(i) == value.Float32 {
		bits = math.Float64bits(float64(math.Float32frombits(uint32(bits))))
	}
	switch isInteger := r.kind(i) == value.Int; {
	case isInteger && wanted == value.Float:
		return math.Float64bits(float64(int64(bits)))
	case !isInteger && wanted != value.Float:
		return uint64(int64(math.Float64frombits(bits)))
	}
	return bits
}

// format returns the statement's format. One that does not fit the values is
// shown as it is, with the values after it.
func (r *kernelRecord) format() string {
	format := r.statement.format
	if plan, err := printf.Parse(format); err == nil && len(plan.Kinds) == r.count() && !slices.Contains(plan.Kinds, value.String) {
		return format
	}
	format = strings.ReplaceAll(format, "%", "%%")
	for i := range r.count() {
		if r.kind(i) == value.Int {
			format += " [%lld]"
		} else {
			format += " [%g]"
		}
	}
	return format
}

func (r *kernelRecord) site() *record.Site {
	s, key := r.statement, [2]uint32{r.words[RecordShape], r.words[RecordKinds]}
	if s.sites[key] == nil {
		triple := "(" + strings.Repeat(",%u|%u", r.dimensions())[1:] + ")"
		made := record.Statement{Place: s.place, Text: triple + "-" + triple + ": " + r.format()}
		for _, axis := range []string{"x", "y", "z"}[:r.dimensions()] {
			for _, name := range []string{"block_", "grid_", "thread_", "block_dim_"} {
				made.Keys = append(made.Keys, record.Key{Name: name + axis, Kind: value.Int})
			}
		}
		if s.condition != "" {
			made.Keys = append(made.Keys, record.Key{Name: record.FailedKey, Kind: value.String})
		}
		s.sites[key], _ = record.NewSite(made) // format has checked it
	}
	return s.sites[key]
}

func (r *kernelRecord) event() record.Event {
	e := record.Event{Site: r.site(), Level: r.statement.level}
	where := r.words[RecordWhere : RecordWhere+4*r.dimensions()]
	for _, first := range []int{0, 2} { // the blocks, then the threads
		for at := first; at < len(where); at += 4 {
			e.Values = value.AppendNumber(value.AppendNumber(e.Values, uint64(where[at])), uint64(where[at+1]))
		}
	}
	for i := range r.count() {
		e.Values = value.AppendNumber(e.Values, r.value(i, e.Site.ValueKinds[len(where)+i]))
	}
	for _, n := range where {
		e.Values = value.AppendNumber(e.Values, uint64(n))
	}
	if r.statement.condition != "" {
		e.Values = value.AppendText(e.Values, r.statement.condition)
	}
	return e
}
