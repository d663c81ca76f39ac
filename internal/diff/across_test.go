package diff

import (
	"testing"

	"github.com/hpclog/hpclog/internal/settings"
)

func TestRanksOfOneRun(t *testing.T) {
	// solve logs what ranks differ in by design, and lets one go wrong at step 7.
	solve := func(odd int) func(*story, int) {
		return func(s *story, rank int) {
			s.say(rank, "rank %d of 4\tmy_rank=%d", rank, rank)
			steps(1, 9, func(i int) {
				s.write(rank, 0, "mpi", "debug", "app.c:5", "MPI_Send\tcall=MPI_Send peer="+string(rune('0'+(rank+1)%4))+" _kind=call")
				s.say(rank, "step %d energy %g took %dus", i, map[bool]float64{false: 0.5, true: 0.75}[rank == odd && i >= 7], rank+i)
				if rank == 0 {
					s.say(rank, "total %d", i)
					s.print(rank, "step %d", i)
				}
			})
		}
	}
	for name, c := range map[string]struct {
		tell          func(s *story, rank int)
		others        string
		outcome, text string
	}{
		"ranks that are alike":       {solve(-1), "", Same, `(?s)same: 30 records of 4 ranks.*only rank 0 logs.*calls of MPI`},
		"an odd rank":                {solve(2), "", Different, `(?s)first on rank 2: .*7th.*energy: 0.5 -> 0.75.*No difference on ranks 1,3`},
		"an odd reference":           {solve(0), "", Different, `(?s)A: rank 1 .*first on rank 0: .*7th.*energy: 0.5 -> 0.75.*rank 0 differs from most`},
		"a pair without the odd one": {solve(2), "3", Same, "of 2 ranks"},
		"a count that equals the rank": {func(s *story, rank int) {
			s.say(rank, "errors %d", map[int]int{2: 2}[rank])
		}, "", Different, "first on rank 2"},
		"a statement that one rank lacks": {func(s *story, rank int) {
			if s.say(rank, "x"); rank != 3 {
				s.say(rank, "converged")
			}
		}, "", Different, "rank 3: only A has"},
		"a warning of rank 0": {func(s *story, rank int) {
			if s.say(rank, "x"); rank == 0 {
				s.write(0, 0, "solver", "warn", "app.c:1", "bad cell")
			}
		}, "", Different, "rank 0: only B has"},
		"values of some ranks' own": {func(s *story, rank int) {
			if s.say(rank, "x"); rank > 0 {
				s.say(rank, "cells from %d", 32*rank)
			}
		}, "", Unknown, "not compared, as in: .*cells from 32"},
		"values of all ranks' own": {func(s *story, rank int) { s.say(rank, "x"); s.say(rank, "cells from %d", 32*rank) }, "", Unknown, "not compared, as in: .*cells from 0"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(false, 4)
			steps(0, 3, func(rank int) { c.tell(s, rank) })
			var others settings.Ranks
			if c.others != "" {
				others, _ = settings.ParseRanks(c.others)
			}
			result, err := CompareRanks(t.Context(), s.open(t), 0, others, Options{})
			if err != nil {
				t.Fatal(err)
			}
			result.want(t, c.outcome, c.text)
		})
	}
}
