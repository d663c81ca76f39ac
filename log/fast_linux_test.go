package log_test

import (
	"os"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/log"
)

func TestLoggingDoesNotAllocate(t *testing.T) {
	if err := log.Start(log.WithTrace("test=info"), log.WithOutput(os.DevNull)); err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	step, bound, ctx := 0, channel.With(zap.String("mesh", "a")), log.NewContext(t.Context(), zap.Int("epoch", 1))
	// The average is rounded down, which leaves out the drain's. It makes some for each file in /dev/shm, of which there may be thousands.
	if allocations := testing.AllocsPerRun(100_000, func() {
		step++
		channel.Info("step done", zap.Int("step", step), zap.Float64("residual", 0.5), zap.String("solver", "cg"))
		bound.Ctx(ctx).AddCallerSkip(1).Info("step done", zap.Int("step", step))
		channel.Debug("disabled", zap.Int("step", step))
	}); allocations != 0 {
		t.Errorf("%v allocations a call", allocations)
	}
}

func TestThreadIsTheKernels(t *testing.T) {
	records := start(t)
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			runtime.LockOSThread()
			channel.Info("on", zap.Int("tid", syscall.Gettid()))
		})
	}
	group.Wait()
	got := records()
	for _, r := range got {
		if len(got) != 20 || r.Thread != int(r.Fields[0].Integer) || r.PID != os.Getpid() {
			t.Errorf("%+v, one of %d", r, len(got))
		}
	}
}
