package judge

import (
	"slices"
	"time"

	"github.com/hpclog/hpclog/internal/job"
)

// This file makes one verdict of those on a job's launches.

// Judge takes a job whose launches are compared.
func Judge(j *job.Job) *Verdict {
	var lead *Verdict
	var steps []Step
	var retries []string
	var stalledSince []time.Time
	ofTorchrun := map[*job.Launch]*Verdict{}
	for _, l := range j.Launches {
		if l.IsOfTorchrun() {
			ofTorchrun[l] = judgeLaunch(j, l)
		}
	}
	for _, l := range j.Launches {
		v := ofTorchrun[l]
		if v == nil {
			v = judgeLaunch(j, l)
		}
		if ofTorchrun[l.Retry] != nil {
			retries = append(retries, "torchrun started the ranks anew after a try in which "+v.firstSummary("no fault was found"))
			continue
		}
		if v.onlyEchoes(l.Inner, ofTorchrun) {
			continue
		}
		steps, stalledSince = append(steps, Step{v.Heading, v.Outcome, v.Blamed, v.firstSummary("")}), append(stalledSince, v.StalledSince)
		if lead == nil || v.isWorseThan(lead) {
			lead = v
		}
	}
	lead.Run, lead.Runs, lead.Notes = j.Run, j.Runs, append(lead.Notes, retries...)
	lead.StalledSince = slices.MaxFunc(stalledSince, time.Time.Compare)
	if slices.ContainsFunc(stalledSince, time.Time.IsZero) {
		lead.StalledSince = time.Time{}
	}
	if len(steps) > 1 {
		lead.Steps = steps
	}
	if lacks := missingLaunches(j); j.Whole && !j.Apart && len(lacks) > 0 {
		lead.Limits = append(lead.Limits, lacks...)
		if lead.Outcome == Succeeded {
			lead.Outcome = Unknown
		}
	}
	return lead
}

func (v *Verdict) firstSummary(otherwise string) string {
	if len(v.Findings) == 0 {
		return otherwise
	}
	return v.Findings[0].Summary
}

var badness = map[Outcome]int{Failed: 4, Hung: 4, Stopped: 3, Unknown: 2, Running: 1}

// IsWorseThan compares how bad two outcomes are.
func (o Outcome) IsWorseThan(other Outcome) bool { return badness[o] > badness[other] }

// onlyEchoes reports whether the hpclog run around torchrun tells nothing that its ranks do not. A script may go on after them, and fail.
func (v *Verdict) onlyEchoes(inner []*job.Launch, verdicts map[*job.Launch]*Verdict) bool {
	return slices.ContainsFunc(inner, func(l *job.Launch) bool {
		ranks := verdicts[l]
		return ranks != nil && verdicts[l.Retry] == nil && badness[ranks.Outcome] >= min(badness[v.Outcome], badness[Stopped])
	})
}

// isWorseThan prefers, of two that are as bad, the one that went wrong first, or else the later launch.
func (v *Verdict) isWorseThan(earlier *Verdict) bool {
	switch worse := badness[v.Outcome] - badness[earlier.Outcome]; {
	case worse != 0:
		return worse > 0
	case len(v.Findings) == 0 || len(earlier.Findings) == 0:
		return len(earlier.Findings) == 0
	}
	return v.Findings[0].time < earlier.Findings[0].time
}
