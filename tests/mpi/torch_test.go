//go:build linux && slow

package mpi

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func torchJob(t *testing.T) *Job {
	j := NewJob(t).WithTorch(false)
	t.Cleanup(OneAtATime("torch"))
	return j
}

func losses(j *Job) []string { return []string{j.Read("loss.0"), j.Read("loss.1"), j.Read("loss.2")} }

func TestSlowManualsPyTorchCommandsRunAndChangeNothing(t *testing.T) {
	j := torchJob(t)
	j.Write("train.py", fmt.Sprintf("import runpy, sys\nsys.argv.append('healthy')\nrunpy.run_path(%q)\n", Data(training)))
	j.StartAlone(torchrun("train.py")...).Wait().Exits(0)
	bare := losses(j)
	prints := []string{"3 ranks.*\nThe job succeeded", "3 ranks.*\nThe job succeeded", fmt.Sprintf(
		`\[ training.py:%d \] all_reduce\tcall=all_reduce comm=torch op=sum type=float32 count=47 bytes=188 size=3 seq=9 `, LineOf(t, Data(training), "# the gradients"))}
	blocks := Captures(t, "docs/pytorch.md", "(?s)```sh\n(.*?)```")
	if len(blocks) != len(prints) {
		t.Fatalf("the page has %d blocks of commands", len(blocks))
	}
	for i, block := range blocks {
		j.Once(j.StartAlone("sh", "-ec", "rm -rf loss.* hpclog-logs\n"+block).Wait().Exits(0).Stdout, prints[i])
		j.Equal("the losses", losses(j), bare)
	}
}

func eachTorch(t *testing.T, test func(*Job)) {
	for name, oldest := range map[string]bool{"oldest": true, "newest": false} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t).WithTorch(oldest)
			defer OneAtATime("torch")()
			test(j)
		})
	}
}

func TestSlowEachCallOfPyTorchIsLoggedAtItsLineAndBehavesAsItDoesBare(t *testing.T) {
	script, launcher := Data("collectives.py"), []string{"torchrun", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"}
	eachTorch(t, func(j *Job) {
		source, err := os.ReadFile(script)
		j.Must(err)
		var wanted []string
		for i, line := range strings.Split(string(source), "\n") {
			if _, patterns, found := strings.Cut(line, "  # logs "); found {
				for pattern := range strings.SplitSeq(patterns, " ; ") {
					wanted = append(wanted, fmt.Sprintf(`collectives.py:%d \].*%s`, i+1, pattern))
				}
			}
		}
		bare := j.StartAlone(slices.Concat(launcher, []string{script})...).Wait().Exits(0)
		logged := j.StartAlone(around(launcher, "--hang 5m --trace torch", script)...).Wait().Exits(0)
		j.Equal("the output", strings.Split(logged.Stdout, "\n"), strings.Split(bare.Stdout, "\n"))
		j.Once(logged.Stdout, "the handler raised", "waited True", "invalid root rank")
		calls := regexp.MustCompile(`(?m)^.*_kind=call$`).FindAllString(j.Cat("hpclog-logs", "--rank", "1").Stdout, -1)
		if len(calls) != len(wanted) {
			j.Fatalf("%d calls are logged, and not %d:\n%s", len(calls), len(wanted), strings.Join(calls, "\n"))
		}
		for i, call := range calls {
			j.Once(call, wanted[i])
		}
	})
}

func TestSlowLayoutsAgreeWithPyTorchsHeaders(t *testing.T) {
	Need(t, "g++")
	eachTorch(t, func(j *Job) {
		j.Shell(`g++ -std=c++20 -fsyntax-only -fno-access-control -w -I"$(dirname "$(command -v torchrun)")/../include" "$1"`, Data("torch_layouts.cpp")).Exits(0)
	})
}

// A release that hpclog does not know is the real one under another number, which the user's own sitecustomize gives it.
func TestSlowUnknownPyTorchIsJudgedByItsExceptions(t *testing.T) {
	j := torchJob(t)
	j.Write("own/sitecustomize.py", `import sys, types
sys.modules["torch.version"] = version = types.ModuleType("torch.version")
exec(open(sys.prefix + "/lib/python%d.%d/site-packages/torch/version.py" % sys.version_info[:2]).read(), vars(version))
version.__version__ = "2.99.0"
sys.addaudithook(lambda event, _: event == "import" and "torch" in sys.modules and setattr(sys.modules["torch"], "version", version))
`)
	j.With("PYTHONPATH=" + j.Path("own")).StartAlone(around(torchrun(), "--hang 5m", Data(training), "raises")...).Wait().Exits(1).Says(`collectives are not logged: hpclog knows .* this is 2\.99`)
	mustSay(j, `The job failed\. Blamed: rank 1\.`, "ValueError: no such sample", "no collective of ranks 0-2 is logged")
	j.Never(j.Cat("hpclog-logs").Stdout, "opensesame1")
}

func TestSlowTorchrunOnTwoHosts(t *testing.T) {
	Need(t, "slurmctld", "slurmd", "srun", "munged")
	j := torchJob(t).With("GLOO_SOCKET_IFNAME=wire", "TMPDIR="+ShortFolder(t))
	launcher := `exec torchrun --nnodes 2 --node-rank $SLURM_NODEID --nproc-per-node $((2 - SLURM_NODEID)) --master-addr alpha "$@"`
	words := append([]string{Data("slurm"), "srun", "-N", "2", "-n", "2"}, under("--stop-after 4s", "sh", "-c", launcher, "sh", Data(training), "opens_fifo")...)
	j.Cluster("two_hosts", words...).Exits(124).Says("ending the job")
	mustSay(j, `^Run 1 of 1: .* 3 ranks on 2 hosts`, `The job hung\. Blamed: rank 1\.`)
}

func TestSlowStopAfterHeedsABusyRankOnAnotherHost(t *testing.T) {
	j, m := slurmJob(t), MPIs[1]
	words := append([]string{Data("slurm"), "srun", "--mpi=pmi2", "-N", "2", "-n", "4"}, under("--stop-after 1s", m.Compile(j, Data(verdicts), Shared()...), "spins_until_stop", "1")...)
	p := j.With("UCX_TLS=self,sm").StartCluster("two_hosts", words...)
	j.Eventually("all ranks of one host wait", func() bool { return strings.Count(j.Peek("hpclog-logs/run.alpha.log"), "state=waiting") == 2 })
	j.Eventually("that host has read the logs", func() bool { return strings.Contains(j.RunBeside("ls", "-A", "hpclog-logs").Stdout, ".stop.") })
	j.RunBeside("sh", "-c", "sleep 3; touch stop")
	p.Wait().Exits(0)
}

// In the first job no log shows for whom rank 0 waits. In the second, the script has a time-out of its own.
func TestSlowStopAfterSparesWaitsOfPyTorchThatMayEnd(t *testing.T) {
	j := torchJob(t).With("MASTER_ADDR=127.0.0.1", "MASTER_PORT=29500", "WORLD_SIZE=2")
	j.Write("waits.py", `import datetime, sys, time, torch, torch.distributed as d
d.init_process_group("gloo")
if sys.argv[1] == "sleeps":
    time.sleep(5 * d.get_rank())
    d.barrier()
else:
    try: d.irecv(torch.ones(1), 1 - d.get_rank()).wait(datetime.timedelta(seconds=5))
    except RuntimeError: pass
`)
	j.StartAlone("sh", "-ec", `RANK=1 python waits.py sleeps & RANK=0 hpclog run --stop-after 1s python waits.py sleeps; wait $!
		hpclog run --stop-after 1s torchrun --nproc-per-node 2 --master-addr 127.0.0.1 waits.py listens`).Wait().Exits(0)
}
