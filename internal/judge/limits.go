package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// addLimits says what the logs could not show, beginning with what keeps the outcome from being known.
func (in *inquiry) addLimits() {
	j, fromRules := in.job, in.Limits
	in.Limits = []string{}
	in.limitEnds()
	for _, problem := range j.Unread {
		in.limit("this was not read: %s", problem)
	}
	in.limitRecords()
	in.Limits = append(in.Limits, fromRules...)
	in.limitCalls()
	in.addClocks()
	if j.Skipped != "" {
		in.note("%s", j.Skipped)
	}
}

// limitFor adds a limit about some ranks, if there are any. Their names are its first argument.
func (in *inquiry) limitFor(holds func(*rank) bool, layout string) {
	if ranks := in.ranksThat(holds); ranks.Len() > 0 {
		in.limit(layout, Named(ranks))
	}
}

func (in *inquiry) limitEnds() {
	l := in.launch
	if in.ranks[0].Main.Unwritten {
		in.limit("a job could not write its log, as when the disk is full. --run -2 takes the job before it")
		return
	}
	if missing := in.ranksThat(func(*rank) bool { return true }).AbsentBelow(l.Size); missing.Len() > 0 {
		in.limit("there is no log of %s, where the cause may lie", Named(missing))
	}
	if l.Streamed {
		in.limit("these records are from a stream, which does not say which ranks ended, or on which host")
		return
	}
	open := func(k *rank) bool { return (!k.hasEnded() || k.Caller.End == nil) && k.death == nil }
	in.limitFor(func(k *rank) bool { return open(k) && k.Main.Cut }, "the log of %s breaks off: it was cut, or the disk was full")
	if silent := only(in.ranks, func(k *rank) bool { return open(k) && !k.Main.Cut && !k.isLive() }); len(silent) > 0 && !in.hasLostNodes() {
		var ranks settings.Ranks
		var hosts []string
		for _, k := range silent {
			ranks.Add(k.Number)
			hosts = append(hosts, k.Host)
		}
		slices.Sort(hosts)
		in.limit("no end of %s on %s is logged: run hpclog why there, which also reads what a killed drain has left", Named(ranks), few(slices.Compact(hosts)))
	}
	noStatus := func(k *rank) bool {
		return k.hasEnded() && k.death == nil && (!k.Main.End.HasStatus && k.Main.End.Signal == "" || k.Main.Role == record.RoleHelper)
	}
	in.limitFor(func(k *rank) bool { return noStatus(k) && k.Main.End.Unseen }, "the exit status of %s is not known, since hpclog run was killed first")
	if in.Outcome == Unknown {
		in.limitFor(func(k *rank) bool { return noStatus(k) && !k.Main.End.Unseen },
			"the exit status of %s is not logged: only an hpclog run around each rank sees it")
	}
	if l.Size == 0 && in.Outcome == Unknown {
		in.limit("the launcher does not say how many ranks there are, so the logs of some may be missing")
	}
	if in.Outcome == Running && l.Size > 1 && in.QuietFor == 0 && !slices.ContainsFunc(in.ranks, func(k *rank) bool { return len(k.MPI.States) > 0 }) {
		in.limit("to see where ranks wait, run hpclog dump --all on each node, or start with --hang")
	}
}

func (in *inquiry) limitRecords() {
	in.limitFor((*rank).mayLackErrors, "part of the log of %s is missing: it is damaged, or rotated files were deleted (see max_files and max_age)")
	lost := 0
	lossy := in.ranksThat(func(k *rank) bool {
		lost += k.lost()
		return k.lost() > 0
	})
	if lost > 0 {
		in.limit("%s lost %s", Named(lossy), english.Plural(lost, "record", ""))
	}
	in.limitFor(func(k *rank) bool { return k.LacksLastCalls() }, "the last MPI calls of %s are missing, with the end of a flight log")
}

func (in *inquiry) limitCalls() {
	l := in.launch
	untraced := in.ranksThat(func(k *rank) bool { return !k.MPI.Used && !in.outlivesFailure(k) })
	// A job that is well writes no calls unless it is asked to, and needs none.
	some, needed := untraced.Len() < len(in.ranks), in.Outcome == Unknown || in.Outcome == Stopped
	if shadow := in.shadow(); shadow.File != "" {
		in.limit("no MPI call of %s is logged, since another tool takes them first: %s has its own %s. Behind hpclog, as a shared library, both would see them",
			Named(untraced), shadow.File, shadow.Call)
	} else if !some && l.IsOfTorchrun() && in.Outcome != Succeeded && in.Outcome != Running {
		in.limit("no collective of %s is logged. If there were any, that needs --hang and a release of PyTorch that hpclog knows", Named(untraced))
	} else if untraced.Len() > 0 && !l.IsOfTorchrun() && l.Size > 1 && (some && slices.ContainsFunc(in.ranks, func(k *rank) bool { return k.MPI.Traced }) || some && in.Outcome != Succeeded || needed && len(in.deaths) > 0) {
		in.limit("no MPI call of %s is logged. If there were any, that needs --hang, --record mpi or --trace mpi, an MPI that is a shared library, and hpclog's LD_PRELOAD", Named(untraced))
	}
	if l.Partly > 0 && untraced.Len() == 0 && in.hasEveryLog() {
		in.limit("%d collectives were compared on some of their ranks only", l.Partly)
	}
	if l.OnlyLast && in.Outcome != Succeeded {
		in.limit("in a job of this size, only each rank's last %d collectives on a communicator are compared, and its last messages", job.KeptCollectives)
	}
}

// outlivesFailure reports whether a rank has yet to learn that the job has failed. Its last calls are still in memory.
func (in *inquiry) outlivesFailure(k *rank) bool {
	return in.Outcome == Failed && k.isLive() && k.death == nil
}

// shadow returns the tool that has kept a rank's MPI calls from hpclog, or an empty place.
func (in *inquiry) shadow() job.Place {
	for _, k := range in.ranks {
		for _, p := range k.Processes {
			if shadow := p.Extras().Shadow; shadow.File != "" && !k.MPI.Used {
				return shadow
			}
		}
	}
	return job.Place{}
}

func (in *inquiry) addClocks() {
	base := in.ranks[0].Host
	var unknown []string
	involved := map[string]bool{}
	for _, k := range in.ranks {
		involved[k.Host] = involved[k.Host] || !in.outlivesFailure(k)
	}
	for _, host := range in.launch.Hosts {
		if offset, margin, known := in.launch.Ahead(host); !known && involved[host] {
			unknown = append(unknown, host)
		} else if known && offset != 0 {
			in.Clocks = append(in.Clocks, Clock{host, base, time.Duration(offset), time.Duration(margin)})
		}
	}
	if len(unknown) > 0 && len(in.Findings) > 0 && (involved[base] || len(unknown) > 1) {
		in.limit("no logged collective ties the clock of %s to that of %s, so the order of events may be wrong", few(unknown), base)
	}
}

// missingLaunches returns a limit for each kind of launch that the job is known to have, and its logs lack.
func missingLaunches(j *job.Job) (limits []string) {
	if logged, all := j.ArrayTasks(); logged < all {
		limits = append(limits, fmt.Sprintf("only %d of the array's %d tasks have a log here; --run takes one by itself, as in --run %s", logged, all, j.Launches[0].ArrayTask))
	}
	if steps := j.SkippedSteps(); len(steps) > 0 {
		limits = append(limits, fmt.Sprintf("there is no log of step %s, which may have run without hpclog; --run takes a step by itself", few(steps)))
	}
	return limits
}
