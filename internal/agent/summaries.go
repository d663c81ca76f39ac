//go:build linux

package agent

import (
	"context"
	"runtime/debug"

	"github.com/hpclog/hpclog/internal/agent/serve"
	"github.com/hpclog/hpclog/internal/job/store"
)

// keepSummaries returns a started keeper for the node files that the agent writes.
func (a *agent) keepSummaries() *serve.Keeper {
	summarized := map[string]int64{}
	keeper := &serve.Keeper{Period: store.TouchEvery, Update: func() {
		// A summary only saves time. Whatever goes wrong with it must not end the agent.
		defer func() { _ = recover() }()
		for path, written := range a.node.Shared.Files.NodeLogs() {
			if written == summarized[path] || store.Summarize(path) != nil {
				store.Touch(path)
				continue
			}
			const muchGarbageFrom = 1 << 20
			if written-summarized[path] > muchGarbageFrom {
				go debug.FreeOSMemory()
			}
			summarized[path] = written
		}
	}}
	keeper.Start(context.Background())
	return keeper
}
