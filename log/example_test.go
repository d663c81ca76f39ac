package log_test

import (
	"fmt"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/sinks"
)

func Example() {
	solver := log.Channel("solver")
	if err := log.Start(log.WithTrace("solver=info"), log.WithOutput("stdout?pattern=[{channel}] {level}: {msg}")); err != nil {
		panic(err)
	}
	defer log.Close()

	solver.Debug("not shown")
	solver.Info("step done", zap.Int("step", 1), zap.Float64("residual", 0.5))
	// Output: [solver] info: step done	step=1 residual=0.5
}

// A test can look at what its code logs.
func ExampleWithSink() {
	var memory sinks.Memory
	if err := log.Start(log.WithSink(&memory)); err != nil {
		panic(err)
	}
	log.Channel("solver").Warn("step too large")
	log.Close()

	for _, r := range memory.Records() {
		fmt.Println(r.Level, r.Channel, r.Message)
	}
	// Output: warn solver step too large
}
