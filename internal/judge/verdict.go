package judge

import (
	"encoding/json"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/settings"
)

// Outcome is how a job has ended.
type Outcome string

// The outcomes. Each but Unknown rests on something that was seen.
const (
	Failed    Outcome = "failed"
	Hung      Outcome = "hung"
	Stopped   Outcome = "stopped" // from outside
	Unknown   Outcome = "unknown"
	Running   Outcome = "running"
	Succeeded Outcome = "succeeded"
)

// Verdict is about one job. Its JSON is what hpclog why --format json prints.
//
// Of a job with several launches, it tells of the one that has fared worst, and lists all as Steps.
type Verdict struct {
	Run  int `json:"run"` // from 1
	Runs int `json:"runs"`
	Heading
	Outcome Outcome        `json:"outcome"`
	Blamed  settings.Ranks `json:"blamed"`
	// StalledSince is set if the job certainly cannot go on by itself. QuietFor is set if it only may be hung.
	StalledSince time.Time     `json:"stalled_since,omitzero"`
	QuietFor     time.Duration `json:"quiet_ns,omitempty"`
	// Findings has causes before consequences.
	Findings []Finding `json:"findings"`
	// Stacks has the threads of the ranks that were waiting or stuck at the end, the odd ones first.
	Stacks []Stack `json:"stacks,omitempty"`
	Steps  []Step  `json:"steps,omitempty"`
	Clocks []Clock `json:"clocks"`
	// Notes are remarks that are not faults. Limits say what the logs could not show.
	Notes  []string `json:"notes"`
	Limits []string `json:"limits"`
	Use    Use      `json:"use"`
	Setup  Setup    `json:"setup"`

	// Launch is the one that the findings are about.
	Launch *job.Launch `json:"-"`
}

// Heading identifies a launch for the user.
type Heading struct {
	Command string `json:"command"`
	Job     string `json:"job"`
	// Step is job.Launch.Name.
	Step  string    `json:"step,omitempty"`
	User  int       `json:"user"`
	Size  int       `json:"size"`
	Hosts int       `json:"hosts"`
	Began time.Time `json:"began"`
	Last  time.Time `json:"last"`
}

// Step is the verdict on one launch of a job, in short.
type Step struct {
	Heading
	Outcome Outcome        `json:"outcome"`
	Blamed  settings.Ranks `json:"blamed"`
	// Summary is that of its first finding, or empty.
	Summary string `json:"summary,omitempty"`
}

// Finding is one fault or consequence, with the ranks that it is about.
type Finding struct {
	Kind    string         `json:"kind"`
	Summary string         `json:"summary"`
	Ranks   settings.Ranks `json:"ranks"`
	// Nodes are those that were lost.
	Nodes []string `json:"nodes,omitempty"`
	// Blames is set if those ranks, or some of them, are to blame for the outcome.
	Blames bool `json:"blames"`
	// Doubts is set if the job's result may be wrong, whatever its outcome.
	Doubts bool `json:"doubts,omitempty"`
	job.Place
	Time time.Time `json:"time"`
	// Context is what its ranks had set, such as "step 7", if all had the same.
	Context string `json:"context,omitempty"`
	// Fields are those of an error's record.
	Fields  map[string]json.RawMessage `json:"fields,omitempty"`
	Details []Detail                   `json:"details,omitempty"`
	// Limit is what has run out. Printed is the line of output that says why, if the summary quotes one.
	Limit   *LimitHit `json:"limit,omitempty"`
	Printed string    `json:"printed,omitempty"`
	// Evidence is what the rank printed, logged and was doing.
	Evidence []Evidence `json:"evidence,omitempty"`

	weight weight
	time   int64
	// culprits, if there are any, are those of Ranks that are to blame.
	culprits settings.Ranks
	// blameless is set if its ranks are only where the fault has shown.
	blameless bool
	// hang is set for a finding about ranks that wait.
	hang bool
	// witness is the rank whose last records may explain the finding, or nil.
	witness *rank
	detail  string // MPI's own words for an error
	// contexts groups the ranks of a failure by their context.
	contexts table
}

// weight says what a finding means for the outcome.
type weight uint8

const (
	// A finding without weight, such as a leak or the program's own error record, leaves the outcome as it is.
	_ weight = iota
	// A flaw, such as a GPU's error, is why a job has failed if nothing else went wrong and no log is missing.
	flaw
	// A cause makes the job fail or hang, and blames its ranks.
	cause
	// A symptom makes the job fail or hang too, but may follow from what another rank did.
	symptom
	// A consequence is what became of innocent ranks.
	consequence
)

// Cause names the finding in a word or two, for counts across jobs.
func (f *Finding) Cause() string {
	if f.Limit != nil && f.Kind != "disk" {
		return f.Limit.Resource + " limit"
	}
	return f.Kind
}

// Suspects returns the ranks that the finding holds something against, which may be none, and the one to look at first.
func (f *Finding) Suspects() (ranks settings.Ranks, first int) {
	switch {
	case f.weight > cause || f.blameless || f.Ranks.Len() == 0:
		return ranks, -1
	case f.culprits.Len() > 0:
		return f.culprits, f.culprits.First()
	case f.witness != nil:
		return f.Ranks, f.witness.Number
	}
	return f.Ranks, f.Ranks.First()
}

// Detail is the ranks in one state, or a line of a backtrace.
type Detail struct {
	Ranks settings.Ranks `json:"ranks,omitzero"`
	Text  string         `json:"text"`
	job.Place
}

// Clock is a correction: the host's clock is ahead by Offset, give or take Error.
type Clock struct {
	Host   string        `json:"host"`
	Base   string        `json:"base"`
	Offset time.Duration `json:"offset_ns"`
	Error  time.Duration `json:"error_ns"`
}
