// Command zapprogram is the first example of docs/go.md, written for zap.
package main

import "go.uber.org/zap"

func main() {
	l, err := zap.NewProduction()
	if err != nil {
		panic(err)
	}
	defer l.Sync()
	l.Info("step done", zap.Int("step", 1), zap.Float64("residual", 0.5))
}
