package read

import (
	"iter"
	"sync"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

// batchesAhead is enough to keep busy the merge, the caller, and the parsers that they can feed.
const batchesAhead = 8

// ParsedAhead gives yield all entries, with the Event of those that are wanted. Parsing costs
// more than finding entries, so both run ahead of yield on goroutines of their own.
func ParsedAhead(entries iter.Seq[*logfile.Entry], wanted func(*logfile.Entry) bool, yield func(*logfile.Entry)) {
	type batch struct {
		logfile.Batch
		parsing sync.WaitGroup
	}
	empty, filled := make(chan *batch, batchesAhead), make(chan *batch, batchesAhead)
	for range batchesAhead {
		empty <- new(batch)
	}
	go func() {
		defer close(filled)
		b := <-empty
		pass := func() {
			full := b
			full.parsing.Go(func() { full.Parse(wanted) })
			filled <- b
		}
		for e := range entries {
			if b.Add(e) {
				pass()
				b = <-empty
			}
		}
		pass()
	}()
	for b := range filled {
		b.parsing.Wait()
		for i := range b.Entries {
			yield(&b.Entries[i])
		}
		b.Reset()
		empty <- b
	}
}
