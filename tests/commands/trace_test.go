//go:build linux

package commands

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

type traceEvent struct {
	Ph, Name     string
	Pid, Tid, ID int
	Ts, Dur      float64
	Args         map[string]json.RawMessage
}

func (e traceEvent) nanos() (from, to int64) {
	from = int64(math.Round(e.Ts * 1000))
	return from, from + int64(math.Round(e.Dur*1000))
}

// trace returns the events by phase, after checking what a viewer insists on.
func trace(j *Job, paths ...string) map[string][]traceEvent {
	j.Helper()
	var file struct{ TraceEvents []traceEvent }
	j.Must(json.Unmarshal([]byte(j.Run(append([]string{Hpclog(), "cat", "--format", "perfetto"}, paths...)...).Exits(0).Stdout), &file))
	slices.SortStableFunc(file.TraceEvents, func(a, b traceEvent) int { return cmp.Or(cmp.Compare(a.Ts, b.Ts), cmp.Compare(b.Dur, a.Dur)) })
	phases, ends, begun := map[string][]traceEvent{}, map[int][]int64{}, map[int]bool{}
	for _, e := range file.TraceEvents {
		phases[e.Ph] = append(phases[e.Ph], e)
		from, to := e.nanos()
		open := slices.DeleteFunc(ends[e.Tid], func(end int64) bool { return end < from || end == from && e.Ph == "X" })
		switch ends[e.Tid] = open; {
		case e.Ph == "X" && (to < from || len(open) > 0 && to > open[len(open)-1]):
			j.Fatalf("%v does not nest", e)
		case e.Ph == "X":
			ends[e.Tid] = append(open, to)
		case (e.Ph == "s" || e.Ph == "f") && (len(open) == 0 || begun[e.ID] != (e.Ph == "f")):
			j.Fatalf("the arrow %v is outside any slice, or runs backwards", e)
		case e.Ph == "s":
			begun[e.ID] = true
		}
	}
	return phases
}

func named(events []traceEvent, name string) []traceEvent {
	return slices.DeleteFunc(slices.Clone(events), func(e traceEvent) bool { return e.Name != name })
}

func TestTraceOfLAMMPSHasEveryCallAndMessage(t *testing.T) {
	j := NewJob(t)
	j.Melt(Traced()...)
	trace := trace(j, "logs")
	if ranks, waits, arrows := len(named(trace["M"], "process_name")), len(named(trace["X"], "MPI_Wait")), len(trace["f"]); ranks != 2 || waits != 2*1017 || arrows != 2*(1017+39) {
		t.Errorf("%d ranks, %d waits and %d arrows", ranks, waits, arrows)
	}
}

func TestTraceHasOpenMPAndGPUSlicesAndMemory(t *testing.T) {
	j := OpenCLJob(t)
	j.Run(Hpclog(), "run", "--trace", "omp", "--output", "omp.log", "--", Compile(t, "clang", Data("openmp.c"), "-fopenmp")).Quiet()
	if slices := trace(j, "omp.log")["X"]; len(named(slices, "loop")) != 6 || len(named(slices, "parallel")) != 1 {
		t.Errorf("the slices are %v", slices)
	}
	j.OpenCLBug("leaks", "--trace", "opencl,mem", "--output", "gpu.jsonl")
	trace := trace(j, "gpu.jsonl")
	var bytes []string
	for _, e := range trace["C"] {
		bytes = append(bytes, string(e.Args["bytes"]))
	}
	if j.Equal("live bytes", bytes, []string{"100", "0", "4096", "8192", "12288"}); len(named(trace["X"], "clCreateBuffer")) != 4 {
		t.Errorf("the slices are %v", trace["X"])
	}
}

func TestTraceAndReportCorrectClocks(t *testing.T) {
	j := NewJob(t)
	for rank, ahead := range []time.Duration{0, -time.Hour} {
		host := []string{"n0", "n1"}[rank]
		j.Write("logs/"+host+".log", LogLine("hpclog", ahead, rank, "info", "start\tsize=2 pid=7 host="+host)+
			LogLine("mpi", ahead+1e9, rank, "debug", "MPI_Barrier\tcall=MPI_Barrier comm=world size=2 seq=1 duration_ns=1000")+
			LogLine("solver", ahead+2e9, rank, "info", "a\tspan=begin")+LogLine("solver", ahead+3e9, rank, "info", "b\tspan=begin")+
			LogLine("solver", ahead+4e9, rank, "info", "a\tspan=end duration_ns=2000000000")+LogLine("solver", ahead+5e9, rank, "info", `"quoted"`))
	}
	trace := trace(j, "logs")
	if open := named(trace["X"], "b (unfinished)"); len(open) != 2 || open[0].Ts != 3e6 || open[1].Ts != 3e6 || len(trace["b"]) != 2 || len(named(trace["i"], `"quoted"`)) != 2 {
		t.Errorf("the trace is %v", trace)
	}
	page := j.Run(Hpclog(), "report", "logs", "-o", "-").Quiet().Stdout
	if !strings.Contains(page, "UTC · 5s ·") || !strings.Contains(page, "n1 is 1h0m0s") {
		t.Error("the report's times are not corrected")
	}
}

// Thread 1 was delayed before its first record, so by its duration its span began when that of thread 2 did.
func TestTracePairsSpansByThreadButInGo(t *testing.T) {
	j := NewJob(t)
	for file, nested := range map[string]int{"solver.c": 2, "solver.go": 0} {
		j.Write("spans.log", strings.ReplaceAll(`[omp][2026-01-01T00:00:00.001000Z][r0 t2][debug] [ FILE:1 ] loop	span=begin
[omp][2026-01-01T00:00:00.002000Z][r0 t1][debug] [ FILE:1 ] loop	span=begin
[omp][2026-01-01T00:00:00.003000Z][r0 t1][debug] [ FILE:1 ] loop	span=end duration_ns=2000000
[omp][2026-01-01T00:00:00.004000Z][r0 t2][debug] [ FILE:1 ] loop	span=end duration_ns=3000000
`, "FILE", file))
		if trace := trace(j, "spans.log"); len(trace["X"]) != nested || len(trace["b"]) != 2-nested {
			t.Errorf("%s: the trace is %v", file, trace)
		}
	}
}
