package job

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
)

// Use is a record of record.KindUse. Demand is 0 if it is not known.
type Use struct {
	Lasted, CPU, Throttled              int64
	PeakBytes, SwapBytes, Read, Written int64
	Faults, Demand                      int64
	Bound                               string
	GPU                                 bool
}

// Setup is a record of record.KindSetup, which one rank of each node has.
type Setup struct {
	Dir, Model, Limits, Variables string
	CPUs, HeldCPUs, CPUsPerCore   int
	Millicores, MemoryBytes       int64
	MemoryOfGroup                 bool
	// Deadline is a time, or 0.
	Deadline int64
}

// Extra is what only some processes have, which spares the others the memory.
type Extra struct {
	Exhausted []Exhausted
	Causes    []PrintedCause
	Quotes    []Quote
	Odd       []OddNumber
	// Hoards has the latest for each kind of handle, and BadLayout is the latest or nil.
	Hoards    []Hoard
	BadLayout *BadLayout
	// Library describes the MPI, on rank 0.
	Library string
	// Shadow has the file of a tool that comes before the layer for MPI, and one of its calls.
	Shadow Place
}

// Exhausted is a record of record.KindExhausted.
type Exhausted struct {
	Time, Bytes    int64
	Resource, Path string
}

// Hoard is a record of record.KindHoard.
type Hoard struct {
	Place
	Handles     string
	Time, Count int64
}

// BadLayout is a record of record.KindBadLayout.
type BadLayout struct {
	Line
	Comm string
	Seq  int64
}

// Extras returns the process's Extra, or an empty one. It must not be changed.
func (p *Process) Extras() *Extra {
	if p.Extra == nil {
		return &noExtra
	}
	return p.Extra
}

var noExtra Extra

func (p *Process) extra() *Extra {
	if p.Extra == nil {
		p.Extra = new(Extra)
	}
	return p.Extra
}

// Limits has the fields of a record.KindLimits, as in " stack=8388608 open_files=1024". Ranks that have the same share its memory.
type Limits string

// GobEncode implements gob.GobEncoder.
func (l Limits) GobEncode() ([]byte, error) { return []byte(l), nil }

// GobDecode implements gob.GobDecoder.
func (l *Limits) GobDecode(text []byte) error { *l = limitsFrom(text); return nil }

var allLimits pool[Limits]

func limitsFrom(text []byte) Limits {
	return *allLimits.get(text, func(text string) *Limits { return new(Limits(text)) })
}

// Of returns false for one that is unlimited, or was not seen.
func (l Limits) Of(name string) (value int64, limited bool) {
	_, rest, _ := strings.Cut(string(l), " "+name+"=")
	number, _, _ := strings.Cut(rest, " ")
	value, err := strconv.ParseInt(number, 10, 64)
	return value, err == nil
}

// replaceOrAdd drops the oldest item if there are most.
func replaceOrAdd[T any](items []T, item T, most int, replaces func(T) bool) []T {
	items = slices.DeleteFunc(items, replaces)
	return append(items[max(len(items)+1-most, 0):], item)
}

func (p *Process) seeMachine(e *record.Event, kind record.Kind) {
	const keptSigns = 12
	number := func(key string) int64 { return e.Field(key).Int() }
	switch kind {
	case record.KindUse:
		p.Use = &Use{
			number(record.DurationKey), number(record.CPUKey), number(record.ThrottledKey), number(record.PeakBytesKey), number(record.SwapKey), number(record.ReadKey),
			number(record.WrittenKey), number(record.FaultsKey), number(record.DemandKey), keep(e.Field(record.BoundKey).Text), isSet(e, record.GPUKey),
		}
	case record.KindSetup:
		p.Setup = &Setup{
			textOf(e, record.DirKey), textOf(e, record.ModelKey), textOf(e, record.LimitsKey), textOf(e, record.VariablesKey),
			numberOf(e, record.CPUsKey), numberOf(e, record.HeldCPUsKey), numberOf(e, record.SiblingsKey),
			number(record.QuotaKey), number(record.LimitBytesKey), isSet(e, record.OfGroupKey), number(record.DeadlineKey) * 1e9,
		}
	case record.KindLibrary:
		p.extra().Library = strings.Join(strings.Fields(e.Message()), " ") + " (" + e.Field(record.PathKey).Text + ")"
	case record.KindShadowed:
		p.extra().Shadow = Place{Call: textOf(e, record.CallKey), File: textOf(e, record.PathKey)}
	case record.KindLimits:
		var words []byte
		for field := range e.Fields {
			words = fmt.Appendf(words, " %s=%d", field.Key, field.Int())
		}
		p.Limits = limitsFrom(words)
	case record.KindExhausted:
		t, next := p.extra(), Exhausted{e.Time, number(record.BytesKey), textOf(e, record.ResourceKey), textOf(e, record.PathKey)}
		t.Exhausted = replaceOrAdd(t.Exhausted, next, keptSigns, func(old Exhausted) bool { return old.Resource == next.Resource && old.Path == next.Path })
	case record.KindHoard:
		t, next := p.extra(), Hoard{Place{textOf(e, record.OfKey), e.Site.File, e.Site.Line}, textOf(e, record.HandlesKey), e.Time, number(record.CountKey)}
		t.Hoards = replaceOrAdd(t.Hoards, next, keptSigns, func(old Hoard) bool { return old.Handles == next.Handles })
	case record.KindBadLayout:
		if t := p.extra(); t.BadLayout == nil || e.Time >= t.BadLayout.Time {
			t.BadLayout = &BadLayout{Line{e.Time, e.Message()}, textOf(e, record.CommKey), number(record.SeqKey)}
		}
	}
}
