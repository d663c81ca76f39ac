// Package reader reads hpclog's logs back, as hpclog cat does: text, JSON and
// binary, rotated and gzipped, merged by time in bounded memory.
//
// Each function yields either a record or an error. An error names an input
// that could not be read, and the others go on if the loop does.
//
// Text keeps less than the other formats: times to the microsecond, host and
// pid only where the file has a start record, and control characters as their
// escapes. Only binary keeps Function, and the types Duration and Uintptr.
package reader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/sink/custom"
	"github.com/hpclog/hpclog/sinks"
)

// ErrPassedOver is wrapped by errors that leave no log unread: a file in a
// folder that is no log, or the last error, which counts foreign lines,
// damaged blocks and cut ends.
var ErrPassedOver = errors.New("not all was read")

// Read yields the records of files and folders in time order.
func Read(paths ...string) iter.Seq2[sinks.Record, error] {
	return records(context.Background(), paths, read.Options{Stdin: os.Stdin})
}

// Follow is [Read] for a running job. It goes on across rotations and to new
// files until ctx ends.
func Follow(ctx context.Context, paths ...string) iter.Seq2[sinks.Record, error] {
	return records(ctx, paths, read.Options{Stdin: os.Stdin, Follow: true})
}

// Decode yields the records of one log. If the loop ends early, a last Read on
// source may still be under way.
func Decode(source io.Reader) iter.Seq2[sinks.Record, error] {
	return records(context.Background(), []string{read.Stdin}, read.Options{Stdin: source})
}

func records(ctx context.Context, paths []string, options read.Options) iter.Seq2[sinks.Record, error] {
	return func(yield func(sinks.Record, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		wanted := true
		give := func(r sinks.Record, err error) bool {
			if wanted {
				wanted = false // it stays so if the caller's loop panics, after which yield must not be called
				wanted = yield(r, err)
			}
			if !wanted {
				stop()
			}
			return wanted
		}
		options := options
		options.Nanoseconds = true
		options.Problem = func(err error, failed bool) {
			if !failed {
				err = fmt.Errorf("%w: %w", ErrPassedOver, err)
			}
			give(sinks.Record{}, err)
		}
		set := read.Open(paths, options)
		set.Merge(ctx, func(e *logfile.Entry) bool { return give(custom.RecordOf(e.Event()), nil) })
		if skipped := set.Skipped(); skipped != "" {
			options.Problem(errors.New(skipped), false)
		}
	}
}
