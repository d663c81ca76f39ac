package command

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hpclog/hpclog/internal/command/cat"
	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/read"
)

func catCommand() *cobra.Command {
	var o cat.Options
	var tail, context int
	command := &cobra.Command{
		Use:   "cat [PATH...]",
		Short: "Print logs as one stream in time order",
		Long: `Print logs as one stream in time order.

A PATH is a file, a folder with all that is below it, or - for standard input,
which is also read if there is no PATH. Text, JSON and binary logs may be mixed,
rotated and gzipped. A batch job's output works too: other lines are passed
over and counted.

All filters must hold. For -v, -A, -B and -C, the match is --grep, --field and
--place; without those it is --level and --channel; without those it is --rank,
--thread, --since and --until. The other filters say which records are looked at.`,
		Example: `  hpclog cat logs
  hpclog cat logs --level warn --fold
  hpclog cat logs --grep diverged --tail 20
  hpclog cat logs --rank 0,4-7 --channel solver --field 'residual>1e3'
  hpclog cat logs --level error -B 5 --run -1
  hpclog cat logs --place solver.c:52 --field 'took>1ms' --format csv
  hpclog cat logs --count-by statement
  hpclog cat logs --format json | jq .fields.step
  hpclog cat logs --format perfetto > trace.json
  hpclog cat -f logs --format otlp --endpoint http://collector:4318`,
		RunE: func(command *cobra.Command, paths []string) error {
			if command.Flags().Changed("tail") {
				o.Tail = &tail
			}
			if !command.Flags().Changed("before-context") {
				o.Before = context
			}
			if !command.Flags().Changed("after-context") {
				o.After = context
			}
			return runCat(command, paths, o)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&o.Channels, "channel", "c", nil, "only these `channels`, as in HPCLOG_TRACE: mem,solver=info or -mpi")
	flags.StringVarP(&o.Level, "level", "l", "", "only from this `level` up")
	flags.StringArrayVarP(&o.Ranks, "rank", "r", nil, "only these `ranks`, such as 0,4-7")
	flags.StringArrayVarP(&o.Threads, "thread", "t", nil, "only these thread `ids`")
	flags.StringVar(&o.Since, "since", "", "only from this `time` on: 2026-12-25T16:32:21 (UTC), or 10m for that long ago")
	flags.StringVar(&o.Until, "until", "", "only before this `time`")
	flags.StringVarP(&o.Pattern, "grep", "g", "", "only where message and fields match this regular `expression`")
	flags.StringArrayVar(&o.Fields, "field", nil, "only where this `test` holds: KEY, KEY=VALUE, KEY!=VALUE, KEY>NUMBER, KEY<=1.5ms, KEY=nan; a KEY may be nested, as in a.b")
	flags.StringArrayVar(&o.Places, "place", nil, "only from these `places` in the source: solver.c:52, or solver.c")
	flags.StringVar(&o.Run, "run", "", "only this `run`, as for why: a number from 1, -1 for the last, or an id such as 4711, 4711.1 or 4711_3")
	flags.BoolVarP(&o.Invert, "invert-match", "v", false, "only the records that do not match")
	flags.IntVarP(&o.After, "after-context", "A", 0, "also this `number` of the same rank's records after each match")
	flags.IntVarP(&o.Before, "before-context", "B", 0, "also this `number` of them before it")
	flags.IntVarP(&context, "context", "C", 0, "also this `number` of them on both sides")
	flags.StringVar(&o.CountBy, "count-by", "", "print a line for each `group`, largest first: rank, statement, channel, level or host")
	flags.StringVar(&o.Format, "format", "text", "`name` of the format: text, json, csv, af, perfetto for a trace, or otlp to send the records to a collector")
	flags.StringVar(&o.Endpoint, "endpoint", "", "for otlp, the collector's `URL` (default from the OTEL_* variables)")
	flags.BoolVar(&o.Fold, "fold", false, "print what several ranks said once, with their ranks")
	flags.IntVarP(&tail, "tail", "n", 0, "only this `number` of the last matches; with --follow, and all that come")
	flags.BoolVarP(&o.Follow, "follow", "f", false, "follow a running job across rotations and new files")
	offer(command, "format", cat.Formats...)
	offer(command, "count-by", cat.Groups...)
	offer(command, "level", "trace", "debug", "info", "warn", "error", "fatal")
	return command
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// isDevice reports whether a stream is a terminal or /dev/null, and so no log.
func isDevice(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice != 0
}

// catMemory is a soft limit for the garbage collector, which keeps the heap
// small when thousands of files are read.
const catMemory = 420 << 20

func runCat(command *cobra.Command, paths []string, o cat.Options) error {
	switch {
	case o.Run != "" && (len(paths) > 0 || isDevice(os.Stdin)):
		in := store.Input{Run: o.Run}
		if found := findLogs(command, paths, &in); found != nil && len(in.Paths) == 0 {
			return failure(command, errors.New("the site keeps no logs of that job, as of any that went well: hpclog why has its verdict"))
		}
		paths, o.Run = in.Paths, in.Run
	case len(paths) == 0 && isTerminal(os.Stdin):
		return errors.New("name a file or folder, or pipe a log in")
	case len(paths) == 0:
		paths = []string{read.Stdin}
	}
	o.Stdin, o.Stdout, o.Stderr = os.Stdin, os.Stdout, os.Stderr
	o.StdoutTerminal, o.StderrTerminal = isTerminal(os.Stdout), isTerminal(os.Stderr)
	o.StdoutFile, _ = os.Stdout.Stat()
	o.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), catMemory))

	ctx := command.Context()
	if o.Follow {
		// --follow ends only by a signal. Catch it, so that buffered records are still printed.
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		go func() { <-ctx.Done(); stop() }() // stop catching, so that a second signal can end a blocked write
	}
	err := cat.Run(ctx, paths, o)
	if _, isWrite := errors.AsType[*fs.PathError](err); isWrite {
		return failure(command, err)
	} else if errors.Is(err, cat.ErrUnread) {
		return exitStatus(1)
	}
	return err
}
