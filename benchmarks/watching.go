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
	coreShare   = "Agent a rank, % of a core"
	bareStep    = "A bare step, ms"
	addedToStep = "Added, µs"
	addedShare  = "Added, %"

	oneThread, manyThreads = "One thread", "100 threads and 8 workers"
	reportedQuiet          = ", reported as quiet"
	realStep               = "A step of about 10 ms"
)

var (
	// The figure is all of the agent's CPU over 20 s.
	watchingGroup = group{"watching", "Watching 8 ranks that print nothing", prepareWatching, []target{
		atMost(oneThread, coreShare, 0.1), atMost(manyThreads, coreShare, 0.1), atMost(oneThread+reportedQuiet, coreShare, 0.1),
	}}
	// Turns with and without the channel follow each other in one process, in random order. A longer step leaves the caches colder.
	torchGroup = group{"torch", "A step of DistributedDataParallel under --hang 5m", prepareTorch, []target{atMost(realStep, addedShare, 1)}}
)

// agentTime returns the CPU time so far of the agents below this process.
func agentTime() (spent time.Duration) {
	for _, pid := range descendants("self") {
		if name, _ := os.ReadFile("/proc/" + pid + "/comm"); string(name) != "hpclog-drain\n" {
			continue
		}
		for _, path := range must(filepath.Glob("/proc/" + pid + "/task/*/schedstat")) {
			var nanos time.Duration
			must(fmt.Sscan(string(must(os.ReadFile(path))), &nanos))
			spent += nanos
		}
	}
	return spent
}

func prepareWatching() (all []trial) {
	const ranks, measured = 8, 20 * time.Second
	const idlers = `import os, sys, threading, time
for _ in range(int(sys.argv[2])):
    if os.fork() == 0: time.sleep(999)
for _ in range(int(sys.argv[1]) - 1): threading.Thread(target=time.sleep, args=[999]).start()
time.sleep(999)`
	add := func(name, flags string, settling time.Duration, threadsAndWorkers ...string) {
		all = append(all, trial{name, []string{coreShare}, func() (share []float64) {
			cpuTime(func() {
				cmd := mpirun(ranks, slices.Concat([]string{"hpclog", "run"}, strings.Fields(flags), []string{"python3", "-c", idlers}, threadsAndWorkers)...)
				check(cmd.Start())
				time.Sleep(settling)
				before := agentTime()
				time.Sleep(measured)
				share = []float64{100 * float64(agentTime()-before) / float64(measured) / ranks}
				check(cmd.Process.Signal(syscall.SIGTERM))
				_ = cmd.Wait() // it was cancelled
			})
			return share
		}})
	}
	add("Not watched: --record all", "--record all", 12*time.Second, "1", "0")
	add(oneThread, "--record all --hang 5m", 12*time.Second, "1", "0")
	add(manyThreads, "--record all --hang 5m", 12*time.Second, "100", "8")
	add(oneThread+reportedQuiet, "--record all --hang 40s", 60*time.Second, "1", "0")
	return all
}

func prepareTorch() (all []trial) {
	prefix, err := condaPackage("pytorch-cpu=2.14")
	if err != nil {
		fmt.Printf("PyTorch is left out: %v\n\n", err)
		return nil
	}
	add := func(name, width string) {
		all = append(all, trial{name, []string{bareStep, addedToStep, addedShare}, func() []float64 {
			cmd := exec.Command("hpclog", "run", "--hang", "5m", "--", prefix+"/bin/torchrun", "--master-addr", "127.0.0.1", must(filepath.Abs("native/train.py")), width)
			cmd.Dir, cmd.Env = work("logs"), append(os.Environ(), "GLOO_SOCKET_IFNAME=lo", "OMP_NUM_THREADS=1")
			var bare, added float64
			must(fmt.Sscan(string(must(cmd.Output())), &bare, &added))
			return []float64{bare, 1e3 * added, 100 * added / bare}
		}})
	}
	add(realStep, "295")
	add("A step with next to no work", "4")
	return all
}
