package judge

import (
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/job"
)

// noteOddities tells of what is no fault, and that the user would still want to know.
func (in *inquiry) noteOddities() {
	var listeners table
	outlasted := 0
	for _, k := range in.ranks {
		outlasted += k.MPI.Outlasted
		for _, c := range k.listening {
			if c.Took >= longWait {
				listeners.add(k.Number, callAt(c), job.Place{})
			}
		}
	}
	for _, d := range listeners.details {
		in.note("a thread of %s was waiting in %s. It may be a listener, so it is not judged", Named(d.Ranks), d.Text)
	}
	if outlasted > 0 {
		in.note("%s outlasted HPCLOG_HANG and then returned", english.Plural(outlasted, "call", ""))
	}
	if asked := in.ranksThat(func(k *rank) bool { return k.endedWell() && k.askedToEnd() != nil }); asked.Len() > 0 {
		in.note("%s got %s, and then ended with status 0", Named(asked), in.describeRequest(in.rank(asked.First())))
	}
	if causes := in.causesOfDeath(); len(causes) > 0 && causes[0].followsRequest() {
		in.note("rank %d had got %s before that, which may be why", causes[0].rank.Number, in.describeRequest(causes[0].rank))
	}
	if earlier := in.ranksThat(func(k *rank) bool { return k.MPI.WasSuspended && !k.isSuspended() }); earlier.Len() > 0 {
		in.note("%s suspended for a time, by a signal or a debugger", were(earlier))
	}
	if in.lostItsReader() {
		in.note("SIGPIPE ended the program: nobody read its output any more, as after | head")
	}
	if slices.ContainsFunc(in.ranks, (*rank).workedAlone) {
		in.note("every process was rank 0 of 1 in MPI, so each did the whole work alone. That happens when the launcher is from another MPI than the program")
	}
}

// lostItsReader reports whether SIGPIPE has ended a program on which no other rank depends.
func (in *inquiry) lostItsReader() bool {
	k := in.ranks[0]
	return in.launch.Size <= 1 && k.hasEnded() && k.Main.End.Signal == "SIGPIPE" && k.death == nil
}

func (k *rank) workedAlone() bool { return k.MPI.WorldSize == 1 && k.Number > 0 }
