package route

import (
	"sync"

	"github.com/hpclog/hpclog/internal/sys"
)

// workers holds the goroutines that are running an output.
var workers sync.Map

// InOutput reports whether the caller is a sink that logs. Such a caller must not
// wait for the drain, since the drain is waiting for that sink.
func InOutput() bool {
	_, working := workers.Load(sys.Goroutine())
	return working
}

func enterOutput() (leave func()) {
	self := sys.Goroutine()
	if self != 0 {
		workers.Store(self, true)
	}
	return func() { workers.Delete(self) }
}
