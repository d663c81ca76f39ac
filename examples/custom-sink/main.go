// Command custom-sink gives warnings to a sink of its own, beside the usual outputs.
package main

import (
	"fmt"

	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/sinks"
)

// tally counts records by message.
type tally map[string]int

func (t tally) Write(records []sinks.Record) error {
	for _, r := range records {
		t[r.Message]++
	}
	return nil
}

func (t tally) Flush() error { return nil }

func (t tally) Close() error {
	_, err := fmt.Println("warnings:", map[string]int(t))
	return err
}

func main() {
	if err := log.Start(log.WithTrace("solver"), log.WithOutput("stderr"), log.WithFilteredSink(tally{}, log.WarnLevel)); err != nil {
		panic(err)
	}
	defer log.Close()

	solver := log.Channel("solver")
	for range 2 {
		solver.Info("step done")
		solver.Warn("step too large")
	}
}
