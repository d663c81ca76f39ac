package log

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/custom"
	"github.com/hpclog/hpclog/internal/watch"
	"github.com/hpclog/hpclog/sinks"
)

// Option is a setting of the program's own, for [Start] and [ServeDrain].
type Option struct{ apply func(*core.Options) error }

// WithTrace turns channels on, as HPCLOG_TRACE does. That variable's rules
// apply after these.
func WithTrace(rules string) Option {
	return Option{func(o *core.Options) error { o.Trace = join(o.Trace, rules); return nil }}
}

// WithRecord chooses channels for the flight recorder, as HPCLOG_RECORD does.
// That variable's rules apply after these.
func WithRecord(rules string) Option {
	return Option{func(o *core.Options) error { o.Record = join(o.Record, rules); return nil }}
}

// WithOutput names streams, files or registered schemes, as HPCLOG_OUTPUT does.
// That variable replaces them.
func WithOutput(outputs string) Option {
	return Option{func(o *core.Options) error { o.Output = join(o.Output, outputs); return nil }}
}

func join(list, more string) string { return strings.TrimPrefix(list+","+more, ",") }

// WithSink adds a sink, which [Close] closes. No variable removes it. A program
// that has a sink writes to no stream unless an output names one.
func WithSink(sink sinks.Sink) Option { return WithFilteredSink(sink, TraceLevel) }

// WithFilteredSink is [WithSink] for the records from level up and, if any are
// given, on these channels and their dotted children. It turns no channel on.
func WithFilteredSink(sink sinks.Sink, level Level, channels ...string) Option {
	return Option{func(o *core.Options) error {
		if sink == nil {
			return errors.New("hpclog: the sink is nil")
		}
		filter := settings.Filter{Level: record.Level(level)}
		for _, name := range channels {
			filter.Channels = append(filter.Channels, settings.Lower(record.CleanChannel(name)))
		}
		o.Sinks = append(o.Sinks, route.Sink{Name: fmt.Sprintf("sink %d (%T)", len(o.Sinks)+1, sink), Writer: custom.Keep(sink), Filter: filter})
		return nil
	}}
}

func collect(options []Option) (all core.Options, err error) {
	for _, option := range options {
		if option.apply != nil {
			err = errors.Join(err, option.apply(&all))
		}
	}
	return all, err
}

// Start opens the process's journal and starts a goroutine that writes it out.
// Native code in the process joins the same stream. Another process stands by to finish
// the journal should the program die: hpclog-drain, or else a sleeping copy of the program. If an
// output has %n and the program has no sink, hpclog-drain does all the writing.
//
// Start fails only on its own options, or if it is called twice. A fault in the
// environment gets a message, and the rest applies.
//
// Until Close, hpclog holds the one slot of [debug.SetCrashOutput].
func Start(options ...Option) error {
	all, err := collect(options)
	if err != nil {
		return err
	}
	return core.Start(all)
}

// Flush returns once the outputs have every record logged before it, or have
// made no progress for 10 seconds.
func Flush() { core.Flush() }

// Close flushes, ends the files and closes the sinks. Later records are written
// one by one, as the environment says.
//
// If Close runs because its goroutine is panicking, it logs the panic on the
// channel crash, and the panic goes on.
func Close() {
	if !panicking() {
		core.Close()
		return
	}
	// Only a function that is deferred directly gets the value.
	cause := recover()
	core.Crashed(watch.DeferredPanic(cause, debug.Stack()))
	core.Close()
	if cause != nil {
		panic(cause)
	}
}

func panicking() bool {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.Function == "runtime.gopanic" {
			return true
		}
	}
	return false
}

// SetRank gives the process's rank and the job's size where the launcher does
// not, or gives others. Call it before the first record: files that have the
// rank in their name are begun anew.
func SetRank(rank, size int) { core.SetRank(max(rank, 0), max(size, 0)) }

// ServeDrain is the whole main function of a drain for native programs, which
// start it when HPCLOG_DRAIN names it. It lets them reach sinks and schemes
// written in Go. It does not return.
//
// One such drain serves all processes of a launch on a node. With [WithSink],
// each process has its own.
func ServeDrain(options ...Option) {
	if len(os.Args) != 2 || strings.HasPrefix(os.Args[1], "-") && os.Args[1] != watch.ExamineFlag {
		fmt.Fprintf(os.Stderr, "usage: %s JOURNAL\nPrograms that use hpclog start this by themselves. For one that has died, run: hpclog recover\n", os.Args[0])
		os.Exit(2)
	}
	all, err := collect(options)
	if err == nil {
		err = core.ServeDrain(os.Args[1], all)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[0], err)
		os.Exit(1)
	}
	os.Exit(0)
}
