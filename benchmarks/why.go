package main

import (
	"fmt"
	"strings"
)

const (
	whyFew       = "1,000 ranks, 2M calls"
	whyMany      = "10,000 ranks, 2M calls"
	whyLong      = "10,000 ranks, 10M calls"
	catFewCalls  = "hpclog cat, 1,000 ranks, 2M calls"
	catManyCalls = "hpclog cat, 10,000 ranks, 2M calls"
	hangFew      = "1,000 ranks that hang, 2M records"
	hangMany     = "10,000 ranks that hang, 2M records"
	hangJudge    = `$measure hpclog why "$0" | grep -q '^1. Deadlock: rank 76 never sent the message with tag 1 that rank 77 '`
	whyJudge     = `$measure hpclog why "$0" | grep -q '^1. Rank 77 called MPI_Allreduce with MPI_MAX'`
)

// These logs have a file for each rank, and so no summaries. With many files, cat and why both wait mostly for memory.
var whyGroup = group{"why", "hpclog why on generated logs", prepareWhy, []target{
	atMost(whyFew, recordNanos, 3, catFewCalls),
	atMost(whyMany, recordNanos, 3, catManyCalls),
	atMost(whyMany, recordNanos, 1.5, whyFew),
	atMost(whyLong, recordNanos, 1.5, whyMany),
	atMost(hangMany, recordNanos, 1.5, hangFew),
	atMost(whyLong, peakMB, 1000),
}}

// whyTrial has one rank that gets its last reduction wrong.
func whyTrial(name, script string, ranks, records int) trial {
	return readingTrial(name, script, writeJob("mpi", ranks, records, func(when string, rank, step int) string {
		op := "MPI_SUM"
		if step == 0 {
			return fmt.Sprintf("[hpclog][%s][r%d t9][info] [ hpclog:0 ] start\tsize=%d host=n%d pid=%[2]d _kind=start\n", when, rank, ranks, rank/64)
		} else if rank == 77 && step == records/ranks-1 {
			op = "MPI_MAX"
		}
		return fmt.Sprintf("[mpi][%s][r%d t9][debug] [ app.c:9 ] MPI_Allreduce\tcall=MPI_Allreduce comm=world size=%d seq=%d op=%s count=1 type=MPI_INT bytes=4 duration_ns=10000000 _kind=call\n",
			when, rank, ranks, step, op)
	}), records)
}

// hangTrial has a ring of ranks that print and pass messages on. One leaves out its last send, and all end with a stack.
func hangTrial(name string, ranks, records int) trial {
	const recordsAStep = 4
	steps := records / ranks / recordsAStep
	return readingTrial(name, hangJudge, writeJob("hang", ranks, ranks*steps, func(when string, rank, step int) (text string) {
		say := func(channel, layout string, arguments ...any) {
			text += fmt.Sprintf("[%s][%s][r%d t9][info] [ app.c:9 ] %s\n", channel, when, rank, fmt.Sprintf(layout, arguments...))
		}
		message := func(name string, peer int) {
			say("mpi", "%s\tcall=%[1]s comm=world count=1 type=MPI_INT bytes=4 peer=%d tag=1 nth=%d duration_ns=100 _kind=call", name, peer%ranks, step)
		}
		if step == 0 {
			say("hpclog", "start\tsize=%d host=n%d pid=%d _kind=start", ranks, rank/64, rank)
			return text
		}
		last := step == steps-1
		say("stdout", "step %d\t_kind=output", step)
		if message("MPI_Irecv", rank+ranks-1); !last || rank != 76 {
			message("MPI_Isend", rank+1)
		}
		wait := fmt.Sprintf("MPI_Waitall\tcall=MPI_Waitall requests=2 peers=\"%d,%d\"", (rank+ranks-1)%ranks, (rank+1)%ranks)
		if !last {
			say("mpi", "%s duration_ns=100 _kind=call", wait)
			return text
		} else if rank != 77 {
			wait = fmt.Sprintf("MPI_Barrier\tcall=MPI_Barrier comm=world size=%d seq=1", ranks)
		}
		say("mpi", "%s state=blocked waited_ns=300000000000 hang=true _kind=call_state", wait)
		frames := strings.Repeat(fmt.Sprintf(`{"function":"progress","module":"/lib/libmpi.so","address":"%#x"},`, rank%500), 10)
		say("stack", "running\treason=hang state=running threads=\"9\" frames=%q _kind=stack", "["+frames+`{"function":"main","file":"app.c","line":9}]`)
		return text
	}), records)
}

func prepareWhy() []trial {
	return []trial{
		whyTrial(whyFew, whyJudge, 1000, 2e6), whyTrial(catFewCalls, catMerge, 1000, 2e6),
		whyTrial(whyMany, whyJudge, 10000, 2e6), whyTrial(catManyCalls, catMerge, 10000, 2e6), whyTrial(whyLong, whyJudge, 10000, 10e6),
		hangTrial(hangFew, 1000, 2e6), hangTrial(hangMany, 10000, 2e6),
	}
}
