package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	addedMicros           = "Added to a start, µs"
	startMicros           = "A bare start, µs"
	inShell, inBatchJob   = "/bin/true in a login shell", "/bin/true in a batch script"
	belowMPI, belowTorch  = "/bin/true below a rank of mpirun", "/bin/true below a rank of torchrun"
	jobsListed, jobsNodes = "hpclog jobs, 100,000 jobs", "hpclog jobs --count-by node"
	siteJobs, siteUsers   = 100_000, 100
)

var siteGroup = group{"site", "Under a site", prepareSite, []target{
	atMost(inShell, addedMicros, 500), atMost(inBatchJob, addedMicros, 500), atMost(belowMPI, addedMicros, 500), atMost(belowTorch, addedMicros, 500),
	atMost(jobsListed, verdictTime, 10), atMost(jobsNodes, verdictTime, 10),
}}

func switchEntry() string { return "LD_PRELOAD=" + built("lib/hpclog/$LIB/hpclog-site.so") }

// startsTrial has a shell with those variables start a program, with and without the switch by turns.
func startsTrial(name string, variables ...string) trial {
	const turns, starts = 10, 100
	return trial{name, []string{startMicros, addedMicros}, func() []float64 {
		var took [2]float64
		for turn := range 2 * turns {
			cmd := exec.Command("sh", "-c", fmt.Sprintf(`export "$0"; i=0; while [ $i -lt %d ]; do /bin/true; i=$((i + 1)); done`, starts), []string{"BARE=1", switchEntry()}[turn%2])
			cmd.Env = slices.Concat(os.Environ(), variables)
			began := time.Now()
			if out := must(cmd.CombinedOutput()); len(out) > 0 {
				check(fmt.Errorf("the switch has not loaded: %s", out))
			}
			took[turn%2] += float64(time.Since(began).Microseconds()) / turns / starts
		}
		return []float64{took[0], took[1] - took[0]}
	}}
}

// writeSite copies the outcomes of two real jobs. In the copies, each job has 8 of 1,000 nodes, and every tenth has failed.
func writeSite() string {
	root, host := work("site"), must(os.Hostname())
	check(os.RemoveAll(root))
	var outcomes []string
	for _, program := range []string{"true", "false"} {
		emptyLogs()
		cmd := mpirun(2, program)
		cmd.Env, cmd.Stderr = append(cmd.Environ(), switchEntry(), "HOME="+work("logs")), nil
		_ = cmd.Run() // the second fails
		paths := must(filepath.Glob(work("logs", ".local/state/hpclog/*/*/.outcome")))
		outcomes = append(outcomes, string(must(os.ReadFile(strings.Join(paths, "")))))
	}
	for job := range siteJobs {
		var nodes []string
		for node := range 8 {
			nodes = append(nodes, fmt.Sprintf("n%03d", (job*7+node)%1000))
		}
		folder, text := fmt.Sprintf("%s/%d/job-%d", root, 1000+job%siteUsers, job), outcomes[job%10/9]
		check(os.MkdirAll(folder, 0o700))
		check(os.WriteFile(folder+"/.outcome", []byte(strings.Replace(text, `"nodes":["`+host, `"nodes":["`+strings.Join(nodes, `","`), 1)), 0o600))
	}
	syscall.Sync()
	return root
}

func prepareSite() []trial {
	root := writeSite()
	listing := func(name, flags string, lines int) trial {
		reading := readingTrial(name, fmt.Sprintf(`[ $($measure hpclog jobs "$0" %s | wc -l) = %d ]`, flags, lines+1), root, 1e9)
		return trial{name, []string{verdictTime, peakMB}, reading.run}
	}
	return []trial{
		startsTrial(inShell), startsTrial(inBatchJob, "SLURM_JOB_ID=1", "SLURM_PROCID=0", "SLURM_TASK_PID=1"),
		startsTrial(belowMPI, "PMI_RANK=0"), startsTrial(belowTorch, "TORCHELASTIC_RUN_ID=1", "RANK=0"),
		listing(jobsListed, "", siteJobs), listing(jobsNodes, "--count-by node", 1000),
	}
}
