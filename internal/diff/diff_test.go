package diff

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/record/words"
)

func steps(from, to int, each func(step int)) {
	for step := from; step <= to; step++ {
		each(step)
	}
}

func TestOneRank(t *testing.T) {
	residuals := func(s *story, from, to, wrongFrom int) {
		steps(from, to, func(i int) { s.say(0, "step %d residual %g", i, inB(s, i >= wrongFrom, 1.0, 1.5)/float64(i)) })
	}
	// timed logs every 10th call in A and every 12th in B, up to the last.
	timed := func(s *story, last int, x func(step int) string) {
		gap := inB(s, true, 10, 12)
		steps(0, last/gap, func(i int) { s.say(0, "step %d x %s\theld_back=%d", i*gap, x(i), min(i, 1)*(gap-1)) })
		s.write(0, 0, "solver", "info", s.place, fmt.Sprintf("later calls\theld_back=%d _kind=held_back", last%gap))
	}
	shared := func(s *story, wrong int) {
		steps(0, 5, func(i int) {
			thread := (i + inB(s, true, 0, 1)) % 2
			s.sayAs(0, thread, "cell %d\tx=%d%s", i, inB(s, i == wrong, 1, 2), map[int]string{0: " step=7"}[thread])
		})
	}
	for name, c := range map[string]struct {
		Options
		tell    func(s *story)
		outcome string
		text    string
	}{
		"times and ids do not count": {tell: func(s *story) {
			s.say(0, "process %d\ttook=%s wait_ns=%d pid=%d name=\"a b=1s\"", s.pid(0), inB(s, true, "1.5ms", "1m2s"), s.pid(0), s.pid(1))
		}, outcome: Same},
		"a string that is no duration counts": {tell: func(s *story) { s.say(0, "grid\tsize=%s", inB(s, true, "5m", "6m")) }, outcome: Different},
		"a word in the fields counts":         {tell: func(s *story) { s.say(0, "chosen\tsolver=%s", inB(s, true, "cg", "gmres")) }, outcome: Different, text: "solver: cg -> gmres"},
		"one thread's order counts": {tell: func(s *story) {
			s.say(0, "x %d", inB(s, true, 1, 2))
			s.say(0, "x %d", inB(s, true, 2, 1))
		}, outcome: Different, text: "x: 1 -> 2"},
		"the main thread's order counts beside other threads": {tell: func(s *story) {
			s.sayAs(0, 1, "worker")
			steps(1, 6, func(i int) { s.say(0, "iterations %d", inB(s, i == 3, 5, 6)+i/5) })
		}, outcome: Different, text: "3rd record"},
		"a goroutine's wrong value is not taken for a later right one": {tell: func(s *story) {
			s.file = "main.go"
			steps(1, 20, func(i int) { s.sayAs(0, i%3, "iterations %d", inB(s, i == 7, 5, 6)+i/10) })
		}, outcome: Different, text: "7th record"},
		"a printed wrong value is not taken for a later right one": {tell: func(s *story) {
			steps(1, 20, func(i int) { s.print(0, "iterations %d", inB(s, i == 2, 5, 6)+i/10) })
		}, outcome: Different, text: "2nd record"},
		"lines in another order are no proof": {tell: func(s *story) {
			steps(1, 3, func(i int) { s.print(0, "cell %d", inB(s, true, i, 4-i)) })
		}, outcome: Unknown, text: "--any-order"},
		"lines in another order are the same if asked": {Options: Options{AnyOrder: true}, tell: func(s *story) {
			steps(1, 3, func(i int) { s.print(0, "cell %d", inB(s, true, i, 4-i)) })
		}, outcome: Same},
		"another branch": {tell: func(s *story) {
			s.say(0, "step 1")
			s.say(0, "%s", inB(s, true, "converged\tn=1", "refining the mesh\tn=1"))
		}, outcome: Different, text: `(?s)logs something else.*last same: .*step 1.*A: .*converged.*B: .*refining`},
		"fewer steps":      {tell: func(s *story) { residuals(s, 1, inB(s, true, 9, 5), 99) }, outcome: Different, text: "only A: .*step 6 "},
		"a log that stops": {tell: func(s *story) { residuals(s, 1, inB(s, true, 9, 5), 99); s.ends[0] = inB(s, true, "status=0", "") }, outcome: Unknown, text: "B stops without an end"},
		"two logs that stop where their nodes were lost": {tell: func(s *story) { s.say(0, "x"); s.ends[0] = "" }, outcome: Unknown},
		"another status": {tell: func(s *story) { s.say(0, "x"); s.ends[0] = inB(s, true, "status=0", "status=3") }, outcome: Different, text: "ended with status 3 in B"},
		"output that a crash has cut": {tell: func(s *story) {
			s.print(0, "step 1 residual 0.125")
			if s.print(0, "%s", inB(s, true, "step 2 residual 0.0625", "step 2 residual 0.06")); s.isB {
				s.crash(0)
			}
		}, outcome: Different, text: "rank 0: it ended with status 0 in A, and got SIGSEGV at app.c:99 in B"},
		"a level that only one run has": {tell: func(s *story) {
			if s.say(0, "x"); s.isB {
				s.write(0, 0, "solver", "debug", "app.c:1", "detail")
			}
		}, outcome: Unknown, text: "only B has the channel solver below info"},
		"a warning is always on": {tell: func(s *story) {
			if s.say(0, "x"); s.isB {
				s.write(0, 0, "mesh", "warn", "app.c:1", "bad cell")
			}
		}, outcome: Different, text: "only B: .*bad cell"},
		"nothing is not the same":                                    {tell: func(*story) {}, outcome: Unknown, text: "no records to compare"},
		"a limit by time leaves out the calls that only one run has": {tell: func(s *story) { timed(s, 36, func(int) string { return "1" }) }, outcome: Same, text: "limited statement .* not compared"},
		"its first call counts":                                      {tell: func(s *story) { timed(s, 36, func(int) string { return inB(s, true, "1", "2") }) }, outcome: Different, text: "x: 1 -> 2"},
		"so does a later one that both have":                         {tell: func(s *story) { timed(s, 60, func(i int) string { return inB(s, i > 0, "1", "2") }) }, outcome: Different, text: "B: .*step 60 "},
		"a NaN in the others is no chance":                           {tell: func(s *story) { timed(s, 36, func(i int) string { return inB(s, i > 0, "1", "nan") }) }, outcome: Unknown, text: "only B has a NaN"},
		"nor are more calls":                                         {tell: func(s *story) { timed(s, inB(s, true, 5, 36), func(int) string { return "1" }) }, outcome: Unknown, text: "B has more calls"},
		"threads reach a limit by chance": {tell: func(s *story) {
			s.say(0, "begin")
			steps(0, 3, func(i int) {
				s.sayAs(0, i%2, "cell %d\theld_back=%d", inB(s, true, i, 3-i)*10+inB(s, true, 0, 1), min(i, 1)*9)
			})
		}, outcome: Same, text: "limited statement"},
		"only the main thread has a context": {tell: func(s *story) { shared(s, -1) }, outcome: Same, text: "context"},
		"its own fields still count":         {tell: func(s *story) { shared(s, 3) }, outcome: Different, text: "x: 1 -> 2"},
		"an object's members are fields": {tell: func(s *story) {
			s.say(0, "solved\tcg=%q", fmt.Sprintf(`{"took":%q,"in":[{"wait_ns":%d}],"name":"a b","rounds":3}`, inB(s, true, "1ms", "2µs"), s.pid(5)))
			s.say(0, "solved\tcg=%q", fmt.Sprintf(`{"name":"a b","rounds":%d}`, inB(s, true, 4, 5)))
		}, outcome: Different, text: "cg.rounds: 4 -> 5"},
		"a duration in a message gets a note": {tell: func(s *story) { s.print(0, "t = %s", inB(s, true, "0.5 s", "0.6 s")) }, outcome: Same, text: "--durations, as in: .*t = 0.6 s"},
		"or counts if asked": {Options: Options{Durations: true, Ignore: regexp.MustCompile("took")}, tell: func(s *story) {
			s.print(0, "took %s", inB(s, true, "900ms", "1m2.5s"))
			s.print(0, "t = %s", inB(s, true, "0.5 s", "0.6 s"))
		}, outcome: Different, text: "t: 0.5 s -> 0.6 s"},
		"no part of a word is ignored": {Options: Options{Ignore: regexp.MustCompile("e")}, tell: func(s *story) {
			s.say(0, "e %d time %d", inB(s, true, 1, 2), inB(s, true, 3, 4))
		}, outcome: Different, text: "time: 3 -> 4"},
		"an unknown status gets a note": {tell: func(s *story) { s.say(0, "x"); s.ends[0] = inB(s, true, "status=0", "x=1") }, outcome: Same, text: "exit status is not in the log"},
		"a limit by count is not": {tell: func(s *story) {
			steps(0, 3, func(i int) { s.say(0, "step %d\theld_back=%d", i*inB(s, true, 10, 12), min(i, 1)*9) })
		}, outcome: Different},
		"lost records hide no wrong value": {tell: func(s *story) {
			if residuals(s, 1, inB(s, true, 4, 2), 99); s.isB {
				s.own(0, "2 records lost\tlost=2 _kind=loss")
			}
			residuals(s, 5, 9, 7)
		}, outcome: Different, text: `(?s)A: .*step 7 .*B: .*step 7 .*B has lost records`},
		"lost records are no difference": {tell: func(s *story) {
			residuals(s, 1, inB(s, true, 4, 2), 99)
			s.own(0, "2 records lost\tlost=2 _kind=loss")
			residuals(s, inB(s, true, 7, 5), 9, 99)
		}, outcome: Unknown},
		"two ends that overlap": {tell: func(s *story) {
			s.dump(0, func() { residuals(s, inB(s, true, 20, 25), 40, 30) })
			s.crash(0)
		}, outcome: Different, text: `(?s)last same: .*step 29 .*A: .*step 30 .*B: .*step 30 .*may have parted earlier`},
		"two ends that agree": {tell: func(s *story) {
			s.dump(0, func() { residuals(s, inB(s, true, 20, 25), 40, 99) })
			s.crash(0)
		}, outcome: Unknown, text: "only part of the run"},
		"two ends that do not meet": {tell: func(s *story) {
			s.dump(0, func() { residuals(s, inB(s, true, 20, 50), inB(s, true, 30, 60), 99) })
			s.crash(0)
		}, outcome: Unknown},
		"ever new names": {tell: func(s *story) {
			steps(0, 2*mostStatements, func(i int) {
				n := inB(s, true, i, 2*mostStatements-i)
				s.sayAs(0, 1+i%2, "read %c%c", 'a'+n%26, 'a'+n/26)
			})
		}, outcome: Same},
		"timings are ignored by name": {Options: Options{Ignore: regexp.MustCompile(`took|Timer.*|path`)}, tell: func(s *story) {
			s.print(0, "step 1 took %s residual %g", inB(s, true, "900 ms", "1.2 s"), 0.5)
			s.say(0, "wrote\tpath=%s took=%g", inB(s, true, "/tmp/a", `"/tmp/b c"`), inB(s, true, 1.5, 2))
			if s.isB {
				s.print(0, "Timer: slow")
			}
			s.print(0, "step 2 took 1 s residual %g", inB(s, true, 0.25, 0.3))
		}, outcome: Different, text: `(?s)B: .*step 2 took 1 s.*residual: 0.25 -> 0.3`},
		"a timing gets a hint": {tell: func(s *story) { s.print(0, "elapsed: %g", inB(s, true, 1.5, 2.5)) }, outcome: Different, text: "--ignore elapsed"},
		"text stays text":      {tell: func(s *story) { s.say(0, "a\n\tb\x1b[2J %d", inB(s, true, 1, 2)) }, outcome: Different, text: `B: .*a \| b[^\x1b]* 2\n`},
	} {
		t.Run(name, func(t *testing.T) { compareRuns(t, 1, c.Options, c.tell).want(t, c.outcome, c.text) })
	}
}

func TestWhichRankPartsFirst(t *testing.T) {
	const size = 4
	// each has rank 2 log last, as if it were the slowest.
	each := func(say func(rank int)) {
		for _, rank := range []int{0, 1, 3, 2} {
			say(rank)
		}
	}
	local := func(s *story, rank, step int) float64 {
		return float64(rank) + inB(s, rank == 2 && step >= 7, 0.5, 0.75)
	}
	total := func(s *story, step int) float64 { return float64(step) + inB(s, step >= 7, 0.5, 0.75) }
	for name, c := range map[string]struct {
		tell func(s *story)
		text string
	}{
		"its own value comes before the sum": {func(s *story) {
			steps(1, 9, func(i int) {
				each(func(rank int) { s.say(rank, "local %g", local(s, rank, i)) })
				each(func(rank int) { s.say(rank, "total %g", total(s, i)) })
			})
		}, `(?s)first on rank 2: .* 7th record.*ranks 0-1,3: .*total 7.75`},
		"both are logged after the sum": {func(s *story) {
			steps(1, 9, func(i int) {
				each(func(rank int) { s.say(rank, "local %g", local(s, rank, i)); s.say(rank, "total %g", total(s, i)) })
			})
		}, "first on rank 2"},
		"both are in one record": {func(s *story) {
			steps(1, 9, func(i int) { each(func(rank int) { s.say(rank, "local %g total %g", local(s, rank, i), total(s, i)) }) })
		}, "first on rank 2"},
		"only the sum is logged": {func(s *story) {
			steps(1, 9, func(i int) { each(func(rank int) { s.say(rank, "total %g", total(s, i)) }) })
		}, "on ranks 0-3, and the logs do not show which was first"},
		"all output comes at the end": {func(s *story) {
			each(func(rank int) {
				steps(1, 9, func(i int) { s.print(rank, "x %g", local(s, rank, i)+inB(s, i >= 8, 0, 0.125)) })
			})
		}, "first on rank 2"},
		"only rank 0 prints the sum": {func(s *story) {
			steps(1, 9, func(i int) {
				each(func(rank int) { s.say(rank, "local %g", local(s, rank, i)) })
				s.print(0, "total %g", total(s, i))
			})
		}, "first on rank 2"},
		"the ranks log unequally often": {func(s *story) {
			steps(1, 9, func(i int) {
				each(func(rank int) {
					steps(0, rank, func(int) { s.say(rank, "cell %g", local(s, rank, i)+inB(s, i >= 8, 0, 0.125)) })
				})
			})
		}, "first on rank 2"},
		"a pipeline does not blame the receiver": {func(s *story) {
			steps(1, 9, func(i int) {
				steps(0, size-1, func(rank int) {
					s.say(rank, "got %g", float64(rank)+inB(s, i >= 7 && rank > 1, 0.5, 0.75))
					s.say(rank, "sent %g", float64(rank+1)+inB(s, i >= 7 && rank >= 1, 0.5, 0.75))
				})
			})
		}, `on ranks 1-\d, and the logs do not show`},
		"the ranks that were killed have come less far": {func(s *story) {
			each(func(rank int) { steps(1, inB(s, true, 9, 4+rank%3), func(i int) { s.say(rank, "step %d", i) }) })
			if s.isB {
				each(func(rank int) { s.ends[rank] = "signal=SIGTERM whole_task=true" })
				s.crash(2)
			}
		}, `(?s)first on rank 2: .*SIGSEGV.*ranks 0-1,3: .*SIGTERM`},
		"the beginnings are deleted": {func(s *story) {
			if s.isB {
				each(func(rank int) { s.start(rank, " part=5") })
			}
			each(func(rank int) {
				steps(inB(s, true, 1, 8), 9, func(i int) { s.say(rank, "step %d x %g", i, total(s, i)+float64(rank)) })
			})
		}, "on ranks 0-3, and the logs do not show"},
	} {
		t.Run(name, func(t *testing.T) { compareRuns(t, size, Options{}, c.tell).want(t, Different, c.text) })
	}
}

func TestMissingRanks(t *testing.T) {
	tell := func(isB bool, size, logged int) *story {
		s := &story{isB: isB, size: size, file: "app.c", ends: map[int]string{}}
		for rank := range logged {
			s.start(rank, "")
			s.say(rank, "x")
		}
		s.size = logged
		return s
	}
	compareStories(t, tell(false, 4, 4), tell(true, 4, 2), Options{}).want(t, Unknown, "B has no log of ranks 2-3", "No difference on ranks 0-1")
	compareStories(t, tell(false, 4, 4), tell(true, 2, 2), Options{}).want(t, Different, "A has 4 ranks, and B has 2", "ranks: 4 -> 2")
}

func TestTextStaysShortForManyRanks(t *testing.T) {
	const size = 1000
	r := compareRuns(t, size, Options{}, func(s *story) {
		steps(1, 3, func(i int) {
			for rank := range size {
				s.say(rank, "x %g", float64(rank)+inB(s, i == 3 && rank%3 > 0 || i == 2 && rank == 617, 0.5, 0.75))
			}
		})
	})
	if r.want(t, Different, "first on rank 617"); strings.Count(r.Text(), "\n") > 20 || len(r.Text()) > 1500 {
		t.Errorf("the text is long:\n%s", r.Text())
	}
}

// Threads take the cells in any order, and some run far ahead. Blocks are tiny, so that partners stand many blocks apart.
func TestThreadsAreTheSameInAnyOrderUnlessOneValueIsWrong(t *testing.T) {
	defer func(usual int) { blockBytes = usual }(blockBytes)
	blockBytes = 4000
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 33))
		cells, noise, withCell := 1+random.IntN(300), float64(seed%2)*1e-12, seed%4 < 2
		for _, wrong := range []int{-1, random.IntN(cells)} {
			r := compareRuns(t, 1, Options{Tolerance: words.Tolerance{Relative: 1000 * noise}}, func(s *story) {
				s.say(0, "begin")
				for _, cell := range random.Perm(cells) {
					// Values repeat, and without noise they look like integers.
					x := float64(1+cell%50) * inB(s, true, 1, 1+noise*random.NormFloat64()) * inB(s, cell == wrong, 1, 1.001)
					s.sayAs(0, 1+random.IntN(3), "cell %s flux %v", map[bool]string{true: fmt.Sprint(cell)}[withCell], x)
				}
			})
			switch {
			case wrong < 0:
				r.want(t, Same)
			case withCell:
				r.want(t, Different, fmt.Sprintf(`(?s)A: .*cell %d .*B: .*cell %d .*difference 0.001\n`, wrong, wrong))
			default:
				r.want(t, Different, `difference 0.001\n`)
			}
		}
	}
}
