//go:build linux

package mpi

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

const verdictBegins = `(?m)^hpclog: Verdict on `

func TestUneditedLaunchGetsItsVerdictOnceOrNone(t *testing.T) {
	EveryMPI(t, func(j *Job, m MPI) {
		program := m.Compile(j, Data("mpi_bugs.c"))
		j = j.UnderSwitch("outcomes = " + j.Path("outcomes.jsonl"))
		j.Equal("the output", []string{m.Run(j, program, "steps", "10").Quiet().Stdout}, []string{""})
		j.Equal("what a job that went well leaves", j.SiteFiles(), []string{".outcome"})
		j.Once(j.Run(Hpclog(), "why", "--verbose").Quiet().Stdout, `mpi_bugs steps 10, .*4 ranks.*\nThe job succeeded. No fault found`, `in MPI`, `MPI: +\w`)

		runs := [][2]string{{"segfault", "crashed at"}, {"abort", "called MPI_Abort at"}, {"error", "had a fatal error at"}}
		if testing.Short() && m.Conda != "" {
			runs = runs[:1]
		}
		for i, run := range runs {
			r := m.Run(j, "sh", "-c", `"$@"; exit $?`, "sh", program, run[0])
			r.Says(verdictBegins, `hpclog: The job failed. Blamed: rank 2\.`, `hpclog: 1\. Rank 2 on \S+ `+run[1]+` mpi_bugs.c:\d+`, `hpclog: For more: hpclog why\n`)
			j.Never(r.Stderr+r.Stdout, `\]\[r\d+ t\d+\]|hpclog run`)
			j.Once(j.Run(Hpclog(), "why").Exits(1).Stdout, fmt.Sprint("Run ", i+2)+` .*\nThe job failed. Blamed: rank 2\.`)
		}
		j.Times(len(runs), j.Run(Hpclog(), "jobs", "--outcome", "failed").Quiet().Stdout, `failed +(crash|abort|error) `)
		j.Times(len(runs), j.Read("outcomes.jsonl"), `"outcome":"failed"`)
		j.Once(j.Read("outcomes.jsonl"), `"outcome":"succeeded"`)
	})
}

func TestHangIsToldWhileTheJobRunsAndASlowJobIsNot(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		j = j.UnderSwitch("hang = 1s")
		m.Run(j, m.Compile(j, Data("mpi_bugs.c")), "slow").Quiet()

		p := m.Launch(j, "4", m.Compile(j, Data("mpi_bugs.c")), "cycle").CloseInput()
		j.Eventually("the verdict is there", func() bool { return strings.Contains(Contents(p.Err), "hpclog: For more") })
		j.Once(j.RunBeside(Hpclog(), "jobs").Stdout, `hung +deadlock `)
		j.Must(p.Process.Signal(syscall.SIGTERM))
		p.Wait().Says(verdictBegins, `The job hung. Blamed: ranks 1-3`, `Deadlock: .* mpi_bugs.c:\d+`)
	})
}

func TestOtherPMPIToolSeesEveryCall(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		source, tool := Data("mpi_bugs.c"), m.Compile(j, Data("pmpi_tool.c"), "-shared", "-fPIC")
		plain, site := m.Compile(j, source), j.UnderSwitch("hang = 1s")
		for name, c := range map[string]struct {
			command []string
			shadow  string
		}{
			"preloaded":          {[]string{"sh", "-c", `LD_PRELOAD="$LD_PRELOAD $0" exec "$@"`, tool, plain}, ""},
			"linked":             {[]string{m.Compile(j, source, tool)}, ""},
			"preloaded in front": {[]string{"sh", "-c", `LD_PRELOAD="$0 $LD_PRELOAD" exec "$@"`, tool, plain}, "pmpi_tool"},
			"linked in":          {[]string{m.Compile(j, source, Data("pmpi_tool.c"))}, "mpi_bugs"},
			"partly linked in":   {[]string{m.Compile(j, source, Data("pmpi_tool.c"), "-DPARTLY")}, "mpi_bugs"},
		} {
			counts := m.Run(site, append(c.command, "steps", "10")...).Quiet().Stdout
			j.Times(4, counts, fmt.Sprintf(`tool: %d start, 10 reductions, 2 barriers\n`, map[bool]int{false: 1}[name == "partly linked in"]))
			verdict := site.Run(Hpclog(), "why").Quiet().Stdout
			if j.Once(verdict, "The job succeeded. No fault found"); c.shadow == "" {
				j.Once(verdict, `% in MPI`)
				j.Never(verdict, "Limit")
			} else {
				j.Once(verdict, `Limit: no MPI call of ranks 0-3 is logged, since another tool takes them first: \S+/`+c.shadow+` has its own MPI_`)
			}
		}
		// A site's own profile may have the tool before the switch, in the launcher too.
		both := site.With("LD_PRELOAD=" + tool + ":" + strings.TrimPrefix(site.Env[len(site.Env)-1], "LD_PRELOAD="))
		j.Times(4, m.Run(both, plain, "steps", "10").Quiet().Stdout, `tool: 1 start, 10 reductions, 2 barriers\n`)
		j.Once(site.Run(Hpclog(), "why").Quiet().Stdout, `% in MPI`)
	})
}

func TestFullQuotaDoesNotHarmAJob(t *testing.T) {
	m := MPIs[1]
	j := NewJob(t, m.Env...).UnderSwitch()
	launch := m.Command(j, "4", m.Compile(j, Data("mpi_bugs.c"))).Args
	for _, fill := range []string{"-o size=8k none site; head -c 8192 /dev/zero >site/full", "-o nr_inodes=1 none site", "-o nr_inodes=4 none site", "-o ro none site"} {
		r := j.Isolated("", `mount -t tmpfs `+fill+`; "$@" steps 10; echo $?; "$@" abort; echo $?`, launch...)
		j.Equal("the statuses with "+fill, strings.Fields(r.Stdout), []string{"0", "5"})
		j.Never(r.Stderr, `hpclog|\]\[r\d`)
	}
}

func TestJobOfManyRanksThatWentWellLeavesLittle(t *testing.T) {
	m := MPIs[1]
	j := NewJob(t, m.Env...).UnderSwitch()
	m.Launch(j, fmt.Sprint(Scaled(16, 128)), "true").CloseInput().Wait().Quiet()
	j.Equal("the files", j.SiteFiles(), []string{".outcome"})
	folder := strings.TrimSpace(j.Shell(`hpclog jobs --format json | jq -r .folder`).Stdout)
	if info, err := os.Stat(folder + "/.outcome"); err != nil || info.Size() > 4<<10 {
		t.Errorf("%v, %v", info, err)
	}
}

func TestTorchrunUnderTheSwitch(t *testing.T) {
	j := NewJob(t).WithTorch(false).UnderSwitch()
	defer OneAtATime("torch")()
	j.Write("train.py", `import os, sys
if os.environ["RANK"] == "1" and int(os.environ["TORCHELASTIC_RESTART_COUNT"]) < int(sys.argv[1]):
    raise ValueError("bad batch")`)
	run := func(words ...string) Result {
		return j.StartAlone(slices.Concat([]string{"env"}, words[:len(words)-1], []string{"--nproc-per-node=2", "--master-addr=127.0.0.1", "train.py"}, words[len(words)-1:])...).Wait()
	}
	run("torchrun", "1").Exits(1).Says(verdictBegins, `hpclog: The job failed. Blamed: rank 1\.`, `hpclog: 1\. .*ValueError: bad batch`)
	j.Never(run("python", "-m", "torch.distributed.run", "--max-restarts=1", "1").Exits(0).Stderr, "hpclog:")
	j.Once(j.Run(Hpclog(), "why").Quiet().Stdout, "Run 2 of 2.*\nThe job succeeded")
}
