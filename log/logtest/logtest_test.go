package logtest_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/log/logtest"
	"github.com/hpclog/hpclog/sinks"
)

var solver = log.Channel("solver")

func solve(name string) {
	for range 2 {
		solver.Once().Trace("once " + name)
	}
	var workers sync.WaitGroup
	workers.Go(func() { solver.Slog().Debug("worker " + name) })
	workers.Wait()
	log.Channel("made.later").Zap().Info("zap " + name)
}

func want(t *testing.T, memory *sinks.Memory, messages ...string) {
	t.Helper()
	var got []string
	for _, r := range memory.Records() {
		got = append(got, r.Message)
	}
	if !slices.Equal(got, messages) {
		t.Errorf("got %q, want %q", got, messages)
	}
}

func TestParallelTestsSeeOnlyTheirOwnRecords(t *testing.T) {
	parent := logtest.Capture(t)
	t.Cleanup(func() { want(t, parent) })
	for i := range 8 {
		name := fmt.Sprint(i)
		t.Run(name, func(t *testing.T) {
			memory := logtest.Capture(t)
			t.Parallel() // all have begun to capture before any logs
			solve(name)
			want(t, memory, "once "+name, "worker "+name, "zap "+name)
		})
	}
}

func TestOutputsGetWhatTheSettingsSayAndNoMore(t *testing.T) {
	var output sinks.Memory
	if err := log.Start(log.WithTrace("solver=info"), log.WithSink(&output)); err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	ask, done := make(chan struct{}), make(chan struct{})
	go func() {
		<-ask
		solver.Debug("stranger's detail")
		solver.Info("stranger")
		close(done)
	}()
	t.Run("capturing", func(t *testing.T) {
		memory := logtest.Capture(t)
		for range 2 {
			solver.Debug("detail")
			solver.Info("step", zap.Int("n", 7))
		}
		close(ask)
		<-done
		want(t, memory, "detail", "step", "detail", "step")
		if r := memory.Records()[1]; r.Channel != "solver" || r.File != "logtest_test.go" || !r.Fields[0].Equals(zap.Int64("n", 7)) {
			t.Errorf("%+v", r)
		}
	})
	log.Flush()
	want(t, &output, "step", "step", "stranger")
	if solver.Enabled(log.DebugLevel) {
		t.Error("the level stays low after the test")
	}
}

func TestLimitsStartAfreshAfterClose(t *testing.T) {
	memory := logtest.Capture(t)
	for range 2 {
		solver.Once().Debug("once")
		log.Close()
	}
	want(t, memory, "once", "once")
}

func TestSecondCaptureLeavesTheFirstWorking(t *testing.T) {
	first := logtest.Capture(t)
	solver.Debug("early")
	second := logtest.Capture(t)
	solver.Debug("late", zap.Int("step", 7))
	want(t, first, "early", "late")
	want(t, second, "late")
	if fields := second.Records()[0].FieldMap(); fields["step"] != int64(7) {
		t.Errorf("the fields are %v", fields)
	}
}
