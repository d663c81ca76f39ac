package read

import (
	"context"
	"sync"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

// batchesAhead is enough to keep busy the merge, the caller, and the parsers that they can feed.
const batchesAhead = 8

// MergeParsed is Merge for a caller that wants the Event of every entry. Parsing
// costs more than merging, so both run ahead of yield on goroutines of their own.
func (s *Set) MergeParsed(ctx context.Context, yield func(*logfile.Entry)) {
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
			b.parsing.Go(b.Parse)
			filled <- b
		}
		s.Merge(ctx, func(e *logfile.Entry) bool {
			if b.Add(e) {
				pass()
				b = <-empty
			}
			return true
		})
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
