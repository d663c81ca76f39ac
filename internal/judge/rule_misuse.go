package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	patterns "github.com/hpclog/hpclog/internal/cause"
	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// This file has the mistakes in the use of MPI at which MPI gives up, or crashes.

var namedCall = regexp.MustCompile(`(?:MPI|internal)_([A-Z][a-z_]+)`)

// settleUntimelyCall needs MPI's own message for a call before MPI_Init, since the layer wraps only some calls.
func (f *failure) settleUntimelyCall() {
	if f.Kind != job.Exited && f.Signal != "SIGABRT" {
		return
	}
	said, call := f.rank.causesSince(f.Time-recently, patterns.MPIState), entryInto(f.frames)
	if !strings.HasPrefix(call, "MPI") && (len(said) == 0 || said[0].Shared) || len(said) == 0 && !f.process.MPI.Finalized {
		return
	}
	text := ""
	if len(said) > 0 {
		text = said[0].Text
	}
	if match := namedCall.FindStringSubmatch(text); match != nil && !strings.HasPrefix(call, "MPI_") {
		call = "MPI_" + match[1]
	}
	f.amend()
	switch f.Call = call; {
	case f.process.MPI.Finalized || strings.Contains(text, "after MPI_FINALIZE"):
		f.untimely = "after MPI_Finalize"
	case strings.Contains(text, "before MPI_INIT") || !f.process.UsesMPI() && !f.process.MayLackErrors:
		f.untimely = "before MPI_Init"
	default:
		f.untimely = "before MPI_Init or after MPI_Finalize"
	}
}

// makesGroup matches the calls that need a new communicator.
var makesGroup = regexp.MustCompile(`Comm_|comm_|Cart_|[Gg]raph_|Win_(create|allocate)|File_open`)

// hoardBehind returns the handles whose number explains a failure, or nil. MPICH has about 2,000 communicators, and 260,000 requests.
func (f *failure) hoardBehind() *job.Hoard {
	for i, h := range f.process.Extras().Hoards {
		call := f.Call + entryInto(f.frames)
		lacks := f.Code == "MPI_ERR_NO_MEM" || f.Code != "MPI_ERR_TRUNCATE" && f.isMPIsDoing()
		// MPI crashes for other reasons too, but hardly any program means to hold a million handles.
		crashed := h.Count >= 1<<20 && (f.Kind == job.Crashed && strings.HasPrefix(call, "MPI") || f.exhaustion(record.GroupMemory) != nil)
		switch h.Handles {
		case record.Communicators:
			lacks = lacks && h.Count >= 1<<10 && makesGroup.MatchString(call)
		case record.Datatypes: // the calls that make them are not logged, so a failed one may have no name
			lacks = lacks && h.Count >= 1<<17 && (call == "" || call == "MPI" || strings.Contains(call, "Type_"))
		default:
			lacks = lacks && h.Count >= 1<<17
		}
		if lacks || crashed {
			return &f.process.Extra.Hoards[i]
		}
	}
	return nil
}

// findHoards blames the line that has leaked handles, and not the call that then found none left. It comes after findDeaths.
func (in *inquiry) findHoards() {
	causes := in.causesOfDeath()
	at := slices.IndexFunc(causes, func(f *failure) bool { return f.hoardBehind() != nil })
	if at < 0 {
		return
	}
	first := causes[at].hoardBehind()
	f := Finding{Kind: "leak", weight: cause, Place: first.Place, time: in.firstDeath() - 2}
	for k, t := range in.extras {
		if slices.ContainsFunc(t.Hoards, func(h job.Hoard) bool { return h.Place == first.Place && h.Count >= first.Count }) {
			f.Ranks.Add(k.Number)
		}
	}
	undo := map[string]string{record.Communicators: "freed", record.Datatypes: "freed", record.OpenRequests: "completed or freed"}[first.Handles]
	f.Summary = fmt.Sprintf("%s ran out of %s: at least %d were never %s, most of them from %s%s", Named(f.Ranks), first.Handles, first.Count, undo, first.Call, first.Where())
	for i := range in.Findings {
		if other := &in.Findings[i]; other.weight == cause && other.witness != nil && f.Ranks.Has(other.witness.Number) {
			other.weight = symptom
		}
	}
	in.find(f)
}

// addBadLayout tells of counts and displacements that were wrong in the collective in which a rank has failed. They may be another rank's.
func (in *inquiry) addBadLayout(f *failure, finding *Finding) {
	c := f.MPICall
	if c == nil && f.rank.isInMPI() {
		c = f.rank.whereabouts()
	}
	if c == nil || c.Seq == 0 {
		return
	}
	var bad table
	for k, t := range in.extras {
		if l := t.BadLayout; l != nil && l.Comm == c.Comm && l.Seq == c.Seq && k.Correct(l.Time) > f.rank.Correct(c.Since())-job.LongestGrace {
			bad.add(k.Number, l.Text, job.Place{})
		}
	}
	if len(bad.details) > 0 {
		own := max(slices.IndexFunc(bad.details, func(d Detail) bool { return d.Ranks.Has(f.rank.Number) }), 0)
		finding.Summary += fmt.Sprintf("; in %s of %s, %s", c.At.Call, Named(bad.details[own].Ranks), bad.details[own].Text)
	}
}
