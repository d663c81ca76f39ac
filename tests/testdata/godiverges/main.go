// Godiverges is a deterministic program for hpclog diff. With an argument, one cell has another value at step 7.
package main

import (
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/log"
)

var solver = log.Channel("solver")

func main() {
	if err := log.Start(); err != nil {
		panic(err)
	}
	defer log.Close()
	for step := 1; step <= 10; step++ {
		began := time.Now()
		var cells sync.WaitGroup
		for cell := range 8 {
			cells.Go(func() {
				time.Sleep(time.Duration(time.Now().Nanosecond()%100) * time.Microsecond)
				flux := 1 / float64(step+cell)
				if len(os.Args) > 1 && step == 7 && cell == 3 {
					flux *= 1.001
				}
				solver.Info("cell done", zap.Int("step", step), zap.Int("cell", cell), zap.Float64("flux", flux))
			})
		}
		cells.Wait()
		solver.Info("step done", zap.Int("step", step), zap.Duration("took", time.Since(began)), zap.Time("at", time.Now()))
	}
}
