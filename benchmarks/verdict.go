package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/job/store"
)

const (
	hangsAtScale  = "102,400 ranks that hang"
	hangsAtATenth = "10,240 ranks that hang"
	hangsWithAll  = "10,240 ranks that hang, all calls on 8 nodes"
	hangsUnfolded = "10,240 ranks that hang, no summaries"
	wellAtScale   = "102,400 ranks that end well"
	verdictTime   = "Seconds"
	summaryKB     = "Summary, KB a node"
)

// Each node has 128 ranks, which trade halos with six neighbours and reduce in each step. One leaves out a send, and the job is
// cancelled. Full flight recorders would be about 200 GB. Summaries keep less than eight steps, so most files have only those.
var verdictGroup = group{"verdict", "hpclog why on the summaries of a large job", prepareVerdict, []target{
	atMost(hangsAtScale, verdictTime, 5),
	atMost(hangsAtScale, peakMB, 500),
	atMost(hangsAtScale, verdictTime, 10, hangsAtATenth),
	atMost(hangsAtScale, peakMB, 10, hangsAtATenth),
	atMost(hangsWithAll, verdictTime, 1.2, hangsAtATenth),
	atMost(wellAtScale, verdictTime, 5),
}}

const (
	ranksANode = 128
	lastStep   = 100_000
	// A full recorder has recordedSteps, which at 102,400 ranks would be about 200 GB. A summary keeps
	// less than storedSteps of them, so the files begin there. hangsWithAll shows that it makes no difference.
	recordedSteps, storedSteps = 700, 8
	culprit                    = 76
)

// haloRank writes the records of a rank that trades with six neighbours, reduces and prints in each step.
type haloRank struct {
	out          io.Writer
	number, size int
	now          time.Time
}

var jobBegan = time.Unix(1.8e9, 0).UTC()

func (r *haloRank) say(channel, level, place, layout string, arguments ...any) {
	r.now = r.now.Add(time.Duration(20+(r.number*7919+r.now.Nanosecond()/1000)%31) * time.Microsecond)
	fmt.Fprintf(r.out, "[%s][%s][r%d t%d][%s] [ %s ] %s\n", channel, r.now.Format("2006-01-02T15:04:05.000000Z"), r.number, r.pid(), level, place, fmt.Sprintf(layout, arguments...))
}

func (r *haloRank) pid() int { return 30000 + r.number/ranksANode + 3*(r.number%ranksANode) }

func (r *haloRank) own(layout string, arguments ...any) {
	r.say("hpclog", "info", "hpclog:0", layout, arguments...)
}

func (r *haloRank) start() {
	r.now = jobBegan
	r.own("start\tjob=\"4711\" batch=true launch=\"4711.0\" size=%d host=n%04d pid=%d command=\"./solver wing.cfg\" began=%s parent=900 wrapper=%d launcher=900 role=rank node=true _kind=start",
		r.size, r.number/ranksANode, r.pid(), jobBegan.Add(time.Duration(r.number*7919%1e6)).Format(time.RFC3339Nano), r.pid()-1)
}

func (r *haloRank) neighbours() (all []int) {
	for _, distance := range []int{1, -1, 32, -32, 1024, -1024} {
		all = append(all, (r.number+distance+r.size)%r.size)
	}
	return all
}

func (r *haloRank) waitall() string {
	return fmt.Sprintf("MPI_Waitall\tcall=MPI_Waitall requests=12 peers=%q", strings.ReplaceAll(strings.Trim(fmt.Sprint(r.neighbours()), "[]"), " ", ","))
}

func (r *haloRank) allreduce(step int) string {
	return fmt.Sprintf("MPI_Allreduce\tcall=MPI_Allreduce comm=world size=%d seq=%d op=MPI_SUM count=1 type=MPI_DOUBLE bytes=8", r.size, step)
}

func timeOfStep(step int) time.Time { return jobBegan.Add(time.Duration(step) * 10 * time.Millisecond) }

// flight ends in a step in which the culprit leaves out a send.
func (r *haloRank) flight(steps int) {
	r.start()
	r.now = timeOfStep(lastStep - steps)
	r.own("flight recorder begins\treason=hang records=%d overwritten=true _kind=flight_begin", 15*steps)
	for step := lastStep - steps + 1; step <= lastStep; step++ {
		r.now = timeOfStep(step)
		for i, peer := range slices.Concat(r.neighbours(), r.neighbours()) {
			if step < lastStep || r.number != culprit || i != 6 {
				r.say("mpi", "debug", fmt.Sprint("halo.c:", 20+i/6), "%s\tcall=%[1]s comm=world count=4096 type=MPI_DOUBLE bytes=32768 peer=%d tag=1 nth=%d duration_ns=900 _kind=call",
					[]string{"MPI_Irecv", "MPI_Isend"}[i/6], peer, step)
			}
		}
		if step < lastStep || r.number != culprit+1 {
			r.say("mpi", "debug", "halo.c:23", "%s duration_ns=9000 _kind=call", r.waitall())
		}
		if step < lastStep {
			r.say("mpi", "debug", "solver.c:88", "%s duration_ns=900000 _kind=call", r.allreduce(step))
		}
		if r.number == 0 {
			r.say("stdout", "info", "hpclog:0", "step %d residual %g\t_kind=output", step, 1/float64(step))
		}
	}
	r.own("flight recorder ends\t_kind=flight_end")
}

// hangs until the job is cancelled.
func (r *haloRank) hangs() {
	r.start()
	r.now = timeOfStep(lastStep).Add(5 * time.Minute)
	call, place := r.allreduce(lastStep), "solver.c:88"
	if r.number == culprit+1 {
		call, place = r.waitall(), "halo.c:23"
	}
	r.say("mpi", "warn", place, "%s limit_ns=290000000000 state=blocked waited_ns=299990000000 hang=true _kind=call_state", call)
	progress := strings.Repeat(fmt.Sprintf(`{"function":"progress","module":"/lib/libmpi.so","address":"%#x"},`, r.number%500), 10)
	taken := r.now
	r.say("stack", "info", place, "running\treason=hang state=running threads=\"%d\" frames=%q _kind=stack", r.pid(), "["+progress+`{"function":"main","file":"solver.c","line":88,"module":"/home/a/solver"}]`)
	r.now = taken // the stacks of a process have one time
	r.say("stack", "info", "hpclog:0", "blocked\treason=hang state=\"blocked in epoll_wait\" threads=\"%d\" frames=%q _kind=stack", r.pid()+1, `[{"function":"epoll_wait","module":"/lib/libc.so.6","address":"0x108f26"}]`)
	r.now = r.now.Add(time.Minute)
	r.own("got SIGTERM\tsignal=SIGTERM sender_pid=900 sender_uid=0 sender=slurmstepd _kind=signal")
	r.own("limits\tstack=8388608 open_files=65536 open_files_hard=65536 processes=2061000 processes_hard=2061000 node_memory=549755813888 shared_memory=274877906944 _kind=limits")
	r.timeAndUse()
	r.say("crash", "error", "hpclog:0", "rank %d on n%04d: process %d ended without exit: it was killed by SIGTERM; its last known resident memory was 1.9 GiB\t"+
		"signal=SIGTERM whole_task=true resident_bytes=%d limit_bytes=549755813888 _kind=crash", r.number, r.number/ranksANode, r.pid(), 2e9+r.number*4096%1e8)
	r.own("end\tsignal=SIGTERM whole_task=true _kind=end")
}

func (r *haloRank) timeAndUse() {
	r.say("mpi", "info", "hpclog:0", "time in MPI calls\tsize=%d duration_ns=1000000000000 waited_ns=%d polled_ns=0 _kind=time_in_mpi", r.size, 9e10+r.number*7919%1e9)
	r.own("use\tduration_ns=%d cpu_ns=%d peak_bytes=%d read_bytes=%d written_bytes=%d bound=\"%d\" millithreads=999 _kind=use",
		1e12+r.number*104729%1e8, 99e10+r.number%97*1e7, 2e9+r.number*4096%1e8, 3e7+r.number*31%1e4, 8e8+r.number*577%1e6, r.number%ranksANode)
	if r.number%ranksANode == 0 {
		r.own("set-up\tdir=/scratch/run cpu_model=EPYC cpus=128 held_cpus=128 cpus_per_core=1 limit_bytes=549755813888 variables=\"OMP_NUM_THREADS=1\" _kind=setup")
	}
}

func (r *haloRank) endsWell() {
	r.start()
	r.now = timeOfStep(lastStep)
	r.timeAndUse()
	r.own("end\tstatus=0 _kind=end")
}

// writeNodes writes each node's logs and has them summarized as its agent would.
func writeNodes(name string, nodes int, log func(*haloRank), steps func(node int) int) string {
	folder := work(name)
	check(os.RemoveAll(folder))
	check(os.MkdirAll(folder, 0o777))
	for node := range nodes {
		write := func(suffix string, each func(*haloRank)) string {
			file := must(os.Create(fmt.Sprintf("%s/run.n%04d%s", folder, node, suffix)))
			out := bufio.NewWriter(file)
			for i := range ranksANode {
				each(&haloRank{out: out, number: node*ranksANode + i, size: nodes * ranksANode})
			}
			check(out.Flush())
			check(file.Close())
			return file.Name()
		}
		if steps != nil {
			write(".flight.log", func(r *haloRank) { r.flight(steps(node)) })
		}
		check(store.Summarize(write(".log", log)))
	}
	return folder
}

func verdictTrial(name, folder, wanted string) trial {
	reading := readingTrial(name, `$measure hpclog why "$0" | grep -q '`+wanted+`'`, folder, 1e9)
	var largest float64
	for _, path := range must(filepath.Glob(folder + "/.*.summary")) {
		largest = max(largest, float64(must(os.Stat(path)).Size())/1000)
	}
	return trial{name, []string{verdictTime, peakMB, summaryKB}, func() []float64 { return append(reading.run(), largest) }}
}

func prepareVerdict() []trial {
	const deadlock = "^1. Deadlock: rank 76 never sent the message with tag 1 that rank 77 "
	last, hangs := func(int) int { return storedSteps }, (*haloRank).hangs
	someWhole := func(node int) int {
		if node%10 == 0 {
			return recordedSteps
		}
		return storedSteps
	}
	unfolded := writeNodes("unfolded", 80, hangs, last)
	for _, path := range must(filepath.Glob(unfolded + "/.*.summary")) {
		check(os.Remove(path))
	}
	defer syscall.Sync() // or the first rounds would share the cores with the writing of 4 GB
	return []trial{
		verdictTrial(hangsAtScale, writeNodes("hangs-800", 800, hangs, last), deadlock),
		verdictTrial(hangsAtATenth, writeNodes("hangs-80", 80, hangs, last), deadlock),
		verdictTrial(hangsWithAll, writeNodes("whole-80", 80, hangs, someWhole), deadlock),
		verdictTrial(hangsUnfolded, unfolded, deadlock),
		verdictTrial(wellAtScale, writeNodes("well-800", 800, (*haloRank).endsWell, nil), "^The job succeeded"),
	}
}
