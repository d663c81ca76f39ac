// Command go-solver logs from a Go program, on one rank or many:
//
//	mpirun -n 4 hpclog run --trace solver --output 'logs/run.%n.log' -- ./go-solver -steps 1000
package main

import (
	"flag"
	"math"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/log"
)

var solver = log.Channel("solver")

func main() {
	steps := flag.Int("steps", 3, "how many steps to take")
	flag.Parse()
	if err := log.Start(); err != nil {
		panic(err)
	}
	defer log.Close()

	defer solver.Span(log.DebugLevel, "solve", zap.Int("steps", *steps)).End()
	x := 1.0
	for step := range *steps {
		next := math.Cos(x)
		solver.Info("step done", zap.Int("step", step), zap.Float64("residual", math.Abs(next-x)))
		x = next
	}
}
