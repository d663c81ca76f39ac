// Gofields logs five steps with fields of many kinds. Rank 1 diverges at step 3.
package main

import (
	"math"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/log"
)

func main() {
	if err := log.Start(); err != nil {
		panic(err)
	}
	defer log.Close()
	solver := log.Channel("solver")
	for step := range 5 {
		residual, took := -0.5, time.Duration(step)*400*time.Microsecond
		if os.Getenv("PMI_RANK") == "1" && step >= 3 {
			residual = []float64{math.NaN(), math.Inf(1)}[step-3]
		}
		solver.Info("step", zap.Int("context.step", step), zap.Float64("residual", residual), zap.Duration("took", took), zap.Int64("wait_ns", int64(took)),
			zap.Dict("mesh", zap.String("name", "=wing")), zap.Namespace("cg"), zap.Int("rounds", 10*step), zap.Duration("took", took))
		if math.IsNaN(residual) {
			log.Channel("check").Warn("diverged\nat once", zap.Int("rank", -7))
		}
	}
}
