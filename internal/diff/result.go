package diff

import (
	"time"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/settings"
)

// The outcomes.
const (
	Same      = "same"
	Different = "different"
	// Unknown means that no difference was found, and that a limit may hide one.
	Unknown = "unknown"
)

// The kinds of Parting.
const (
	OtherValue     = "value"     // a statement has logged another value
	OtherStatement = "statement" // the rank has logged something else
	OnlyOne        = "only"      // one run has a record that the other lacks
	OtherEnd       = "end"       // the rank has failed in one run, or in another way
)

// Result is how two runs compare. Its JSON is what scripts get.
type Result struct {
	Outcome string  `json:"outcome"`
	A       Heading `json:"a"`
	B       Heading `json:"b"`
	// Reference is the rank that A stands for, if ranks are compared with each other.
	Reference *int `json:"reference,omitempty"`
	// Setup does not count for the Outcome.
	Setup []Setting `json:"setup"`
	// Unequal says in words where the numbers of ranks or launches differ.
	Unequal []string `json:"unequal"`
	// First is nil if no rank parts.
	First  *Parting `json:"first,omitempty"`
	Others []Group  `json:"others"`
	// Same has the ranks that were compared in full, and agree.
	Same settings.Ranks `json:"same"`
	// Records counts those that were found to agree.
	Records int      `json:"records"`
	Limits  []string `json:"limits"`
	Notes   []string `json:"notes"`
}

// Heading says which run was taken.
type Heading struct {
	judge.Heading
	Run  int `json:"run"`
	Runs int `json:"runs"`
}

// Setting is a part of the set-up that differs. A value is empty in a run that lacks it.
type Setting struct {
	Name string `json:"name"`
	A    string `json:"a"`
	B    string `json:"b"`
}

// Parting is the first place at which a rank's two runs differ.
type Parting struct {
	Kind string `json:"kind"`
	Rank int    `json:"rank"`
	// Tied has this rank and others, if the logs do not show which of them came first.
	Tied settings.Ranks `json:"tied,omitzero"`
	// A or B is nil if that run has no record there.
	A        *Record `json:"a,omitempty"`
	B        *Record `json:"b,omitempty"`
	LastSame *Record `json:"last_same,omitempty"`
	Values   []Value `json:"values,omitempty"`
	// Nth says which of its statement's records this is, from 1, if that is known.
	Nth int `json:"nth,omitempty"`
	// EndA and EndB say how the rank ended, if it has failed in a run.
	EndA string `json:"end_a,omitempty"`
	EndB string `json:"end_b,omitempty"`
	// Printed is where the rank's output parts, if that may have been earlier.
	Printed *Parting `json:"printed,omitempty"`
}

// Record is one that is shown. Text is its message and the fields that count, as in a text log.
type Record struct {
	Time    time.Time `json:"time"`
	Channel string    `json:"channel"`
	Level   string    `json:"level"`
	Place   string    `json:"place,omitempty"`
	Text    string    `json:"text"`
}

// Value is a number or a word that differs.
type Value struct {
	Name string `json:"name"`
	A    string `json:"a"`
	B    string `json:"b"`
	// Relative is the difference of two finite numbers, as a share of the larger.
	Relative float64 `json:"relative,omitempty"`
}

// Group is ranks that part in the same way, with the first of them as an example.
type Group struct {
	Ranks   settings.Ranks `json:"ranks"`
	Example *Parting       `json:"example"`
}

func (r *Result) differs() bool { return r.First != nil || len(r.Unequal) > 0 }

func (r *Result) decide() {
	if r.Records == 0 && !r.differs() {
		r.Same = settings.Ranks{}
		if len(r.Limits) == 0 {
			r.Limits = append(r.Limits, "there are no records to compare; hpclog run keeps what a program prints with --capture, and its channels with --trace")
		}
	}
	switch {
	case r.differs():
		r.Outcome = Different
	case len(r.Limits) > 0:
		r.Outcome = Unknown
	default:
		r.Outcome = Same
	}
}
