package main

import "fmt"

const (
	whyFew       = "1,000 ranks, 2M calls"
	whyMany      = "10,000 ranks, 2M calls"
	whyLong      = "10,000 ranks, 10M calls"
	catFewCalls  = "hpclog cat, 1,000 ranks, 2M calls"
	catManyCalls = "hpclog cat, 10,000 ranks, 2M calls"
	whyJudge     = `$measure hpclog why "$0" | grep -q '^1. Rank 77 called MPI_Allreduce with MPI_MAX'`
)

var whyGroup = group{"why", "hpclog why on generated logs", prepareWhy, []target{
	atMost(whyFew, recordNanos, 3, catFewCalls),
	atMost(whyMany, recordNanos, 3, catManyCalls),
	atMost(whyMany, recordNanos, 1.5, whyFew),
	atMost(whyLong, recordNanos, 1.5, whyMany),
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

func prepareWhy() []trial {
	return []trial{
		whyTrial(whyFew, whyJudge, 1000, 2e6), whyTrial(catFewCalls, catMerge, 1000, 2e6),
		whyTrial(whyMany, whyJudge, 10000, 2e6), whyTrial(catManyCalls, catMerge, 10000, 2e6), whyTrial(whyLong, whyJudge, 10000, 10e6),
	}
}
