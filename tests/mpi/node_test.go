//go:build linux

package mpi

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func filesIn(j *Job, folder string) (names []string) {
	for _, path := range j.Visible(folder) {
		names = append(names, filepath.Base(path))
	}
	return names
}

func TestLaunchesAtOnceHaveAnAgentAndAFileEach(t *testing.T) {
	EveryMPI(t, func(j *Job, m MPI) {
		j = j.With("HPCLOG_TRACE=test", "HPCLOG_OUTPUT=logs/run.%n.log")
		// Only rank 0 has the test's stdin, so the ranks wait for a file.
		const script = `"$0" count "$1" && echo paused && until [ -e go ]; do sleep 0.05; done`
		var launches []*Process
		for _, records := range []string{"100", "300"} {
			launches = append(launches, m.Launch(j.With("TMPDIR="+ShortFolder(j.T)), "3", Hpclog(), "run", "sh", "-c", script, Linked(j.T, "lives.c"), records))
		}
		for _, p := range launches {
			p.CloseInput().Paused(3)
		}
		j.Eventually("there are two agents", func() bool { return len(j.Drains()) == 2 })
		j.Write("go", "")
		launches[0].Exited().Exits(0)
		launches[1].Wait().Exits(0)
		var counts []int
		for _, name := range filesIn(j, "logs") {
			counts = append(counts, len(j.ReadLog("logs/"+name).On("test")))
		}
		if slices.Sort(counts); !slices.Equal(counts, []int{300, 900}) {
			j.Errorf("%q have %v records", filesIn(j, "logs"), counts)
		}
	})
}

// One run writes both kinds of file, and so the commands must print the very same.
func TestCommandsSayTheSameOfNodeFilesAsOfRankFiles(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		j = j.With("HWLOC_COMPONENTS=-opencl")
		var outputs []string
		for _, format := range []string{"log", "jsonl", "hlog"} {
			outputs = append(outputs, "node-"+format+"/run.%n."+format+"?max_size=6KB", "rank-"+format+"/run.%r."+format)
		}
		m.Run(j, Hpclog(), "run", "--record", "all", "--trace", "mpi", "--output", strings.Join(outputs, ","), m.Compile(j, Data("mpi_bugs.c")), "segfault")
		for _, format := range []string{"log", "jsonl", "hlog"} {
			printed := func(kind string, words ...string) []string {
				out := j.Run(slices.Concat([]string{Hpclog()}, words, []string{kind + "-" + format})...).Stdout
				return strings.Split(regexp.MustCompile(kind+"-"+format).ReplaceAllString(out, "logs"), "\n")
			}
			j.Once(strings.Join(printed("node", "why"), "\n"), `1\. Rank 2 on \S+ crashed at mpi_bugs.c`)
			for _, words := range [][]string{{"cat", "--format", "json"}, {"cat", "--fold"}, {"why"}, {"why", "--format", "json"}, {"report", "-o", "/dev/stdout"}} {
				j.Equal(format+": lines of "+strings.Join(words, " "), printed("node", words...), printed("rank", words...))
			}
		}
	})
}

// MPICH's launcher passes SIGUSR1 on to each rank's process group.
func TestCheckpointIsWrittenAfterASignalToTheLauncher(t *testing.T) {
	EachOf(t, []MPI{MPIs[1], NewestMPIs[1]}, func(j *Job, m MPI) {
		for range Scaled(1, 10) {
			p := m.Launch(j, "4", Hpclog(), "run", "--record", "all", Compile(j.T, "cc", Data("signals.c")), "checkpoint", "300").CloseInput().Paused(4)
			j.Must(p.Process.Signal(syscall.SIGUSR1))
			j.Times(4, p.Wait().Exits(0).Stdout, "checkpoint written")
		}
	})
}
