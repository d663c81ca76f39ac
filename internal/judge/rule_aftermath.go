package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/settings"
)

// findAftermath tells of the ranks that are not to blame: those that another's failure has ended or left waiting, and
// those that were ended from outside. It says which signal came from whom, and does not guess why.
func (in *inquiry) findAftermath() {
	causes := in.causesOfDeath()
	var victims table
	var ended settings.Ranks
	for _, k := range in.ranks {
		text, place := k.doing()
		switch how := k.howEnded(); {
		case k.death != nil && len(causes) > 0 && k.death.origin == causes[0].origin && !in.diedOfMismatch():
		case how != "" && text == noCall:
			ended.Add(k.Number)
			victims.add(k.Number, how, place)
		case how != "":
			ended.Add(k.Number)
			victims.add(k.Number, how+", "+text, place)
		case len(causes) > 0 && !k.hasEnded() && k.isInMPI():
			victims.add(k.Number, "still "+text, place)
		}
	}
	f := Finding{Kind: "consequence", Ranks: victims.ranks, Details: victims.details, weight: consequence}
	switch launcher := in.deadLauncher(); {
	case len(causes) == 0 && launcher != nil:
		f.Kind, f.time = "launcher", launcher.Time
		f.Summary = fmt.Sprintf("the launcher (%s) died before its ranks", launcher.Launcher)
	case len(victims.details) == 0:
		return
	case len(causes) == 0:
		in.describeStop(&f, ended)
	case ended.Len() == 0:
		f.Summary, f.time = Named(f.Ranks)+" went on waiting", causes[0].Time
	default:
		f.Summary, f.time = "the launcher then ended "+Named(ended), causes[0].Time
		if len(in.deathsFrom(insideMPI)) > 0 && causes[0].origin == ownFault || in.diedOfMismatch() {
			f.Summary = in.library() + " or the launcher then ended " + Named(ended)
		}
		if at := slices.IndexFunc(in.deaths, func(d *failure) bool { return d.origin != causes[0].origin }); at >= 0 {
			f.time = max(f.time, in.deaths[at].Time)
		}
	}
	if in.found(Finding.isHang) {
		f.Details, f.witness = nil, nil // they would repeat where each rank waited
	} else if len(causes) == 0 { // how far the job had come
		for _, d := range in.deaths {
			f.contexts.add(d.rank.Number, d.context(), job.Place{})
		}
	}
	in.find(f)
}

// howEnded returns the signal or the status that ended the rank badly, or "".
func (k *rank) howEnded() string {
	switch f, asked := k.death, k.askedToEnd(); {
	case f == nil && asked != nil && !k.endedWell():
		return asked.Name
	case f == nil:
		return ""
	case f.Kind == job.Aborted:
		return "MPI_Abort"
	case f.Kind == job.Exited:
		return "status " + cmp.Or(f.Code, "0")
	default:
		return cmp.Or(f.Signal, f.Code, "killed")
	}
}

// deadLauncher returns nil unless a launcher ended before any rank did, or was told to. Its Time is corrected.
func (in *inquiry) deadLauncher() (first *job.Orphaned) {
	for _, k := range in.ranks {
		for _, p := range []*job.Process{k.Main, k.Caller} {
			if p.Orphaned != nil && !k.endedWell() && (first == nil || k.Correct(p.Orphaned.Time) < first.Time) {
				first = &job.Orphaned{Time: k.Correct(p.Orphaned.Time), Launcher: p.Orphaned.Launcher}
			}
		}
	}
	if asked := in.firstRequest(); first == nil || len(in.deaths) > 0 && !in.deaths[0].followsLauncher() || asked != nil && asked.Time < first.Time {
		return nil
	}
	return first
}

// firstRequest returns the first signal that told a rank to end, or nil. Its Time is corrected.
func (in *inquiry) firstRequest() (first *job.Signal) {
	for _, k := range in.ranks {
		if s := k.askedToEnd(); s != nil && (first == nil || k.Correct(s.Time) < first.Time) {
			first = new(*s)
			first.Time = k.Correct(s.Time)
		}
	}
	return first
}

// stoppingSignal returns what asked the job to end, or nil if nothing but SIGKILL was seen. Launchers
// follow the first death with SIGKILL so soon that the order of deaths says little.
func (in *inquiry) stoppingSignal() *job.Signal {
	if asked := in.firstRequest(); asked != nil {
		return asked
	}
	for _, f := range in.deaths {
		if f.Kind == job.Killed && f.Signal != "SIGKILL" && f.Signal != "" {
			signal := job.Signal{Name: f.Signal}
			if at := slices.IndexFunc(f.rank.Main.Signals, func(s job.Signal) bool { return s.Name == f.Signal }); at >= 0 {
				signal = f.rank.Main.Signals[at]
			}
			signal.Time = f.Time
			return &signal
		}
	}
	return nil
}

func (in *inquiry) describeStop(f *Finding, ended settings.Ranks) {
	f.Kind, f.time, f.witness = job.Killed, in.firstDeath(), in.rank(ended.First())
	signal := in.stoppingSignal()
	if signal != nil && in.timeLimitBehind(signal) != "" {
		f.Limit = &LimitHit{Resource: "time"}
	}
	switch {
	case signal != nil && len(in.deaths) == 0:
		f.Summary, f.time = fmt.Sprintf("%s got %s", Named(ended), in.describe(signal)), signal.Time
	case signal != nil:
		f.Summary, f.time = fmt.Sprintf("%s ended from outside, by %s", were(ended), in.describe(signal)), min(signal.Time, f.time)
	case in.deaths[0].Kind == job.Exited:
		f.Summary = fmt.Sprintf("%s ended from outside, with %s", were(ended), in.deaths[0].rank.howEnded())
	default:
		f.Summary = were(ended) + " killed, and no log says by whom"
		if slices.ContainsFunc(in.deaths, func(d *failure) bool { return d.Signal == "SIGKILL" }) {
			f.Summary = were(ended) + " killed by SIGKILL, and no log says by whom"
		}
		largest := slices.MaxFunc(in.deaths, func(a, b *failure) int { return cmp.Compare(a.Memory.Bytes, b.Memory.Bytes) })
		f.Details = append(in.compareMemory(largest), f.Details...)
	}
	if quiet, known := in.longestSilence(); known && in.QuietFor == 0 && in.sawEveryEnd() && !in.found(func(f Finding) bool { return f.weight >= cause }) {
		f.Summary += fmt.Sprintf(". No rank had been in one %s call, or between two, for more than %v", in.library(), age(quiet))
	}
}

// longestSilence returns the longest that a rank had been in one state, if the states of all are known and none is a hang.
func (in *inquiry) longestSilence() (longest int64, known bool) {
	for _, k := range in.ranks {
		c := k.whereabouts()
		if c == nil || c.State == "" || c.Hang {
			return 0, false
		}
		longest = max(longest, c.Took)
	}
	return longest, true
}
