//go:build linux && slow

package mpi

import (
	"slices"
	"strings"
	"syscall"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

const training = "training.py"

// order makes the command from torchrun's words, the flags of hpclog run and the script's words.
type order func(torchrun []string, flags string, script ...string) []string

func around(torchrun []string, flags string, script ...string) []string {
	return under(flags, slices.Concat(torchrun, script)...)
}

func below(torchrun []string, flags string, script ...string) []string {
	return slices.Concat(torchrun, []string{"--no-python"}, under(flags, append([]string{"python"}, script...)...))
}

func torchrun(more ...string) []string {
	return append([]string{"torchrun", "--nproc-per-node", "3", "--master-addr", "127.0.0.1"}, more...)
}

func (r trial) train(o order, flags, fault string, more ...string) *Process {
	return r.WithTorch(false).StartAlone(o(torchrun(more...), flags, Data(training), fault)...)
}

// isOneRun wants a verdict on three ranks, and no other job in the logs.
func (r trial) isOneRun() {
	r.Helper()
	text := r.RunBeside(Hpclog(), "why").Stdout
	r.Once(text, `^Run 1 of 1: .* 3 ranks`)
	r.Never(text, "Steps:", "ffi_call")
}

type fault struct{ name, outcomes, blamed, line, words string }

var faults = []fault{
	{"healthy", "succeeded", "", "", `No fault found\.\n\nUse: .* in collectives\.\nMemory: `},
	{"compiled", "succeeded", "", "", `No fault found`},
	{"dawdles", "succeeded", "", "", `the others kept waiting for rank 1,`},
	{"raises", "failed", "1", "the exception", `raised an exception at {the exception}: ValueError: no such sample, password=\*\*\*`},
	{"skips", "failed hung", "1", "", `where others called all_reduce.* on the process group "default"`},
	{"resizes", "failed hung", "1", "the metric", `called all_reduce with 70 float32`},
	{"runs_out", "failed", "1", "the gradients", `Rank 1 never reached all_reduce .* and ended with status 0`},
	{"leaves_at_once", "failed", "1", "", `Rank 1 never reached barrier .* and ended with status 0`},
	{"tidies_up", "hung", "1", "the gradients", `called destroy_process_group at \S+ while handling KeyError from {the handled exception}`},
	{"never_joins", "hung", "1", "", `Rank 1 never reached init_process_group .* at {the sleep before}`},
	{"is_killed", "failed", "1", "", `killed by SIGKILL`},
	{"loses_worker", "failed", "1", "", `DataLoader worker`},
	{"times_out", "hung", "1", "the gradients", `it is blocked in nanosleep, in <module> at {the sleep}`},
	{"comes_late", "failed hung", "1", "the gradients", `Rank 1 (came too late to|never reached) all_reduce`},
	{"sticks", "hung", "1", "the gradients", `it is blocked in \w+, in <module> at {the sleep}`},
	{"leaves_its_pair", "hung", "1", "", `in broadcast at {the pair} .*with the process group "1"`},
	{"receives_first", "hung", "0-1", "the receive", `ranks 0-1 wait for each other`},
	{"times_out_in_a_hook", "hung", "1", "the gradients", `it is blocked in nanosleep, in <module> at {the sleep}`},
	{"times_out_in_a_tensor", "hung", "1", "the functional collective", `it is blocked in nanosleep, in <module> at {the sleep}`},
}

func (r trial) meets(f fault, start func(flags string) *Process) {
	if f.outcomes != "hung" || strings.HasPrefix(f.name, "times_out") || f.name == "never_joins" {
		r.Never(start("--hang 5m").Wait().Stderr, "not logged", "hpclog_torch")
	} else {
		p := start("--hang 3s")
		r.awaitStalls(3, "quiet|waiting")
		time.Sleep(time.Second)
		r.Must(p.Process.Signal(syscall.SIGTERM))
		p.Wait()
	}
	r.score(r.at(label{Outcomes: f.outcomes, Blamed: f.blamed}, training, f.line))
	r.says(training, f.words)
	r.isOneRun()
}

func init() {
	add := func(name string, run func(trial)) {
		torchRuns = append(torchRuns, corpusRun{name: "torch_" + name, run: func(r trial) {
			defer OneAtATime("torch")() // a rank takes seconds of a core to start
			run(r)
		}})
	}
	orders := map[string]order{"around": around, "below": below}
	for i, f := range faults {
		names := []string{"around", "below"}
		if f.name != "healthy" && f.name != "raises" {
			names = names[i%2:][:1]
		}
		for _, name := range names {
			add(f.name+"_"+name, func(r trial) { r.meets(f, func(flags string) *Process { return r.train(orders[name], flags, f.name) }) })
		}
		if f.name == "compiled" || f.name == "sticks" {
			add(f.name+"_oldest", func(r trial) {
				r.meets(f, func(flags string) *Process {
					return r.WithTorch(true).StartAlone(around(torchrun(), flags, Data(training), f.name)...)
				})
			})
		}
	}
	for name, o := range orders {
		add("restarts_"+name, func(r trial) {
			r.With("TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1").WithTorch(false).StartAlone(o(torchrun("--max-restarts", "1", "--standalone", "--local-addr", "127.0.0.1"), "--hang 5m", Data(training), "raises_once")...).Wait().Exits(0)
			r.score(label{Outcomes: "succeeded", Awaited: "1"})
			r.says(training, `anew after a try in which rank 1 on \S+ raised an exception at {the exception}`)
			r.isOneRun()
		})
		slurmRuns = append(slurmRuns, corpusRun{name: "slurm_torch_" + name, run: func(r trial) {
			defer OneAtATime("torch")()
			r.WithTorch(false).StartCluster("slurm", append([]string{"srun", "-n", "1"}, o(torchrun(), "--hang 5m", Data(training), "raises")...)...).Wait()
			r.score(r.at(label{Outcomes: "failed", Blamed: "1"}, training, "the exception"))
			r.isOneRun()
		}})
	}
	add("is_ended", func(r trial) {
		r.train(around, "--stop-after 3s", "opens_fifo", "--max-restarts", "3").Wait().Exits(124).Says(`The job hung\. Blamed: rank 1\.\n.*data\.fifo`)
		r.score(r.at(label{Outcomes: "hung", Blamed: "1"}, training, "the gradients"))
		r.isOneRun()
	})
	add("script_fails_after_it", func(r trial) {
		r.WithTorch(false).StartAlone(under("--hang 5m", "sh", "-c", strings.Join(torchrun(Data(training), "healthy"), " ")+"; exit 3")...).Wait().Exits(3)
		r.score(label{Outcomes: "failed", Blamed: "0"})
		r.says(training, `^Run 1 of 1: sh `, "ended with status 3")
	})
}
