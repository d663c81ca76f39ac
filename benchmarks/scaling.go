package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	idleShare   = "CPU, % of a core"
	idleMB      = "Resident MB"
	threadFirst = "Of a thread, µs"
	longStrings = "1 KB strings, M/s"
	drainPeak   = "Drain's peak MB"
	tenTimes    = "The same for 10 times the records"
)

var (
	threadsGroup = group{"threads", "Logging threads: sustained M/s", prepareThreads, []target{
		{cell{inC, "256 threads"}, true, 0.7, []cell{{inC, "1 thread"}}},
	}}
	shapesGroup = group{"shapes", "Other work in C", prepareShapes, []target{
		atMost(inC, threadFirst, 1, quills...), atLeast(inC, longStrings, 1.5, peers...),
	}}
	drainGroup = group{"drain", "The drain, idle after a burst and busy", prepareDrain, []target{
		atMost("hpclog-drain", idleShare, 0.2), atMost("hpclog-drain", idleMB, 12),
	}}
)

func prepareThreads() (all []trial) {
	for _, threads := range []int{1, 2, 16, 256} {
		figure := fmt.Sprint(threads, " threads")
		if threads == 1 {
			figure = "1 thread"
		}
		for _, l := range nativeLoggers() {
			// Threads that spin on a full queue starve the back end, and a round would take minutes.
			if l.name != quillBlocking || threads <= runtime.NumCPU() {
				all = append(all, trial{l.name, []string{figure}, func() []float64 { return l.sustain(fmt.Sprint("threads=", threads), 256*8000)[:1] }})
			}
		}
	}
	return all
}

// cpuTime returns that of all processes which ran in work, drains too.
func cpuTime(work func()) time.Duration {
	spent := func() time.Duration {
		for pid := 0; pid >= 0; {
			pid, _ = syscall.Wait4(-1, nil, 0, nil)
		}
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	adoptDrains(1)
	defer adoptDrains(0)
	before := spent()
	work()
	return spent() - before
}

func adoptDrains(on uintptr) { check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, on, 0, 0, 0)) }

func prepareShapes() (all []trial) {
	sites := ours("sites", "cc", "-O1", "-DMANY_SITES")
	for _, l := range nativeLoggers() {
		all = append(all,
			trial{l.name, []string{"First record of a process, µs", threadFirst, "Of a site, µs"}, func() []float64 { return l.run("firsts", 0) }},
			trial{l.name, []string{longStrings}, func() []float64 { return l.sustain("long", 4e5)[:1] }})
		if strings.HasPrefix(l.name, "hpclog") { // the peers' templates take too long to compile
			all = append(all, trial{l.name, []string{"10,000 sites, M/s"}, func() []float64 { return sites.as(l.name, l.extension).sustain("sustained", 4e6)[:1] }})
		}
	}
	return append(all, trial{plainWrite, []string{longStrings}, func() []float64 { return writePlainly(4e5, 1130)[:1] }})
}

// drainFolder returns the folder in /proc of the drain that this process has adopted, or "".
func drainFolder() string {
	for _, list := range must(filepath.Glob("/proc/self/task/*/children")) {
		children, _ := os.ReadFile(list)
		for pid := range strings.FieldsSeq(string(children)) {
			if name, _ := os.ReadFile("/proc/" + pid + "/comm"); string(name) == "hpclog-drain\n" {
				return "/proc/" + pid
			}
		}
	}
	return ""
}

func megabytes(folder, key string) float64 {
	status, _ := os.ReadFile(folder + "/status")
	kib, _ := strconv.ParseFloat(string(regexp.MustCompile(key + `:\s*(\d+)|$`).FindSubmatch(status)[1]), 64)
	return kib * 1024 / 1e6
}

func runNanos(folder string) (total float64) {
	for _, path := range must(filepath.Glob(folder + "/task/*/schedstat")) {
		total += must(strconv.ParseFloat(strings.Fields(string(must(os.ReadFile(path))))[0], 64))
	}
	return total
}

// beside calls watch while a logger runs.
func beside(l logger, mode string, count int, watch func(running func() bool)) {
	cpuTime(func() {
		done := make(chan []float64, 1)
		go func() { done <- l.run(mode, count) }()
		watch(func() bool { return len(done) == 0 })
		<-done
	})
}

func prepareDrain() []trial {
	loggers := nativeLoggers()
	text, binary := loggers[0], loggers[1]
	peak := func(records int) (most float64) {
		beside(binary, "sustained", records, func(running func() bool) {
			for ; running(); time.Sleep(5 * time.Millisecond) {
				most = max(most, megabytes(drainFolder(), "VmHWM"))
			}
		})
		return most
	}
	return []trial{
		{"hpclog-drain", []string{idleShare, idleMB}, func() (figures []float64) {
			const settling, watched = 5, 5
			beside(text, "idle", settling+watched+1, func(func() bool) {
				time.Sleep(settling * time.Second)
				folder := drainFolder()
				before := runNanos(folder)
				time.Sleep(watched * time.Second)
				figures = []float64{(runNanos(folder) - before) / watched / 1e7, megabytes(folder, "VmRSS")}
			})
			return figures
		}},
		{"hpclog-drain", []string{drainPeak, tenTimes}, func() []float64 { return []float64{peak(4e6), peak(40e6)} }},
	}
}
