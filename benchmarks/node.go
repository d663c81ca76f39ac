package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	addedMB     = "PSS added a rank, MB"
	addedMillis = "CPU added a rank, ms"
	sharedMB    = "/dev/shm a rank, MB"
	fileCount   = "Files"
	helpersCPU  = "CPU of 200 helpers, ms"
	totalRate   = "16 ranks together, M/s"

	trueBare, trueWrapped = "200 × /bin/true, bare", "200 × /bin/true"
	ownBare, ownWrapped   = "200 × a user's own, bare", "200 × a user's own"
	drainEach             = "A drain and a file each"
	oneAgent              = "One agent, a file each"
	oneFile               = "One agent, one file"
)

var leftOn = []string{"hpclog", "run", "--record", "all", "--hang", "5m", "--"}

var (
	ranksGroup = group{"node-ranks", "Sleeping ranks under --record all --hang 5m", prepareSleepers, []target{
		atMost("32 ranks", addedMB, 3), atMost("128 ranks", addedMB, 3), atMost("32 ranks of MPI", addedMB, 3),
		atMost("32 ranks", addedMillis, 30), atMost("128 ranks", addedMillis, 30), atMost("2 ranks of MPI", addedMillis, 30), atMost("32 ranks of MPI", addedMillis, 30),
		atMost("32 ranks", fileCount, 2), atMost("128 ranks", fileCount, 2), atMost("32 ranks of MPI", fileCount, 2), // the log and its summary
	}}
	helpersGroup = group{"node-helpers", "A script's helpers under --record all --hang 5m", prepareHelpers, []target{
		atMost(trueWrapped, helpersCPU, 1.5, trueBare), atMost(ownWrapped, helpersCPU, 1.5, ownBare),
	}}
	floodGroup = group{"node-flood", "Ranks that log at full speed", prepareFlood, []target{
		atLeast(oneFile, totalRate, 1, drainEach), atLeast(oneAgent, totalRate, 1, drainEach),
		atLeast(oneFile+", binary", totalRate, 1, drainEach+", binary"),
	}}
)

// descendants also finds agents, since this process adopts them while it measures.
func descendants(pid string) (all []string) {
	for _, list := range must(filepath.Glob("/proc/" + pid + "/task/*/children")) {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

var proportional = regexp.MustCompile(`\nPss:\s*(\d+)|$`)

// usage is what a whole job takes, with its launcher and its agent.
type usage struct{ megabytes, millis, sharedMegabytes float64 }

// sleepers measures the memory two seconds after the last rank has fallen asleep.
func sleepers(ranks int, words ...string) (u usage) {
	const seconds = "5"
	u.millis = float64(cpuTime(func() {
		cmd := mpirun(ranks, append(words, "sleep", seconds)...)
		out := bufio.NewScanner(must(cmd.StdoutPipe()))
		check(cmd.Start())
		for asleep := 0; asleep < ranks && out.Scan(); {
			asleep += strings.Count(out.Text(), "asleep")
		}
		time.Sleep(2 * time.Second)
		jobs := descendants("self")
		for _, pid := range jobs {
			rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
			kib, _ := strconv.ParseFloat(string(proportional.FindSubmatch(rollup)[1]), 64)
			u.megabytes += kib * 1024 / 1e6
		}
		for _, path := range must(filepath.Glob("/dev/shm/hpclog-*/*")) {
			u.sharedMegabytes += float64(must(os.Stat(path)).Size()) / 1e6
		}
		awake := func(pid string) bool { _, err := os.Readlink("/proc/" + pid + "/exe"); return err != nil }
		if left := slices.DeleteFunc(jobs, awake); len(left) <= ranks {
			check(fmt.Errorf("only %d processes were left when %d ranks were measured", len(left), ranks))
		}
		check(cmd.Wait())
	})) / 1e6
	return u
}

func prepareSleepers() (all []trial) {
	check(attempt("cc", "-O2", "-o", work("rank"), "native/rank.c"))
	check(attempt("mpicc.openmpi", "-O2", "-g", "-o", work("mpi_rank"), "native/mpi_rank.c"))
	add := func(name string, ranks int, program string, figures ...string) {
		all = append(all, trial{name, figures, func() []float64 {
			bare, wrapped := sleepers(ranks, program), sleepers(ranks, append(slices.Clone(leftOn), program)...)
			n, files := float64(ranks), must(os.ReadDir(work("logs", "hpclog-logs")))
			return []float64{
				(wrapped.megabytes - bare.megabytes) / n, (wrapped.sharedMegabytes - bare.sharedMegabytes) / n, float64(len(files)), (wrapped.millis - bare.millis) / n,
			}[:len(figures)]
		}})
	}
	add("32 ranks", 32, work("rank"), addedMB, sharedMB, fileCount, addedMillis)
	add("128 ranks", 128, work("rank"), addedMB, sharedMB, fileCount, addedMillis)
	add("2 ranks of MPI", 2, work("mpi_rank"), addedMB, sharedMB, fileCount, addedMillis)
	add("32 ranks of MPI", 32, work("mpi_rank"), addedMB, sharedMB, fileCount, addedMillis)
	return all
}

func prepareHelpers() (all []trial) {
	check(attempt("cc", "-O2", "-o", work("rank"), "native/rank.c"))
	add := func(name, helper string, wrapper ...string) {
		all = append(all, trial{name, []string{helpersCPU}, func() []float64 {
			words := append(slices.Clone(wrapper), "sh", "-c", `i=0; while [ $i -lt 200 ]; do "$0"; i=$((i + 1)); done`, helper)
			cmd := exec.Command(words[0], words[1:]...)
			cmd.Dir = work("logs")
			return []float64{float64(cpuTime(func() { check(cmd.Run()) })) / 1e6}
		}})
	}
	for range 5 { // each takes a moment, and the machine's speed changes as fast
		add(trueBare, "/bin/true")
		add(trueWrapped, "/bin/true", leftOn...)
		add(ownBare, work("rank"))
		add(ownWrapped, work("rank"), leftOn...)
	}
	return all
}

// flood starts ranks as a launcher would. Ranks of different launches have a drain each.
func flood(l logger, launches int, path string, records int) float64 {
	const ranks = 16
	var took time.Duration
	cpuTime(func() { // which waits for the drains
		var started []*exec.Cmd
		began := time.Now()
		for rank := range ranks {
			cmd := exec.Command(l.command[0], "sustained", strconv.Itoa(records/ranks), work("logs", path+l.extension))
			cmd.Env = append(os.Environ(), fmt.Sprint("PMIX_RANK=", rank), fmt.Sprint("PMIX_NAMESPACE=", os.Getpid(), ".", rank%launches))
			check(cmd.Start())
			started = append(started, cmd)
		}
		for _, cmd := range started {
			check(cmd.Wait())
		}
		took = time.Since(began)
	})
	return float64(records) / took.Seconds() / 1e6
}

func prepareFlood() (all []trial) {
	const records = 8e6
	check(attempt(append([]string{"cc", "-O2", "-pthread", "-o", work("flood"), "native/hpclog.c"}, linkHpclog()...)...))
	add := func(name, extension string, launches int, path string) {
		l := logger{name, extension, []string{work("flood")}}
		all = append(all, trial{name, []string{totalRate}, func() []float64 {
			flood(l, launches, path, records) // as in sustain
			emptyLogs()
			rate := flood(l, launches, path, records)
			l.verify(records)
			return []float64{rate}
		}})
	}
	add(drainEach, ".log", 16, "run.%r")
	add(oneAgent, ".log", 1, "run.%r")
	add(oneFile, ".log", 1, "run.%n")
	add(drainEach+", binary", ".hlog", 16, "run.%r")
	add(oneFile+", binary", ".hlog", 1, "run.%n")
	return all
}
