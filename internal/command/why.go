package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/settings"
)

const runHelp = "`run` to take: a number from 1, -2 for the last but one, or an id such as 4711, 4711.1 or 4711_3 (default your newest job)"

// limitVerdictsMemory sets a soft limit, with room for the facts of 100,000 ranks.
// Those stay until the end, so the collector finds little until they near it.
func limitVerdictsMemory() {
	debug.SetGCPercent(300)
	// The facts of 100,000 ranks take 330 MB, so this limit trades nearly half of the time for memory there.
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), 450<<20))
}

func whyCommand() *cobra.Command {
	in, layout, verbose := store.Input{Stdin: os.Stdin}, "", false
	command := &cobra.Command{
		Use:   "why [PATH...]",
		Short: "Say what failed first in a job, on which rank and where",
		Long: `Say what failed first in a job, on which rank and where.

It reads the logs of a live or dead job, as hpclog cat does. Without a PATH it takes
your last job, in ` + settings.DefaultFolder + ` or under the site's switch. Processes on this node
that write those logs are first asked for their state, their stacks and their flight
recorders, and the journals of dead ones are written out.

The exit status is 1 with findings, and 2 if the logs could not be read. Otherwise
it is 0 if the job has succeeded or is running, and 3 if that cannot be shown.`,
		Example: `  mpirun -n 4 hpclog run --hang 60s -- ./app
  hpclog why
  hpclog why logs --run -2 --format json`,
		RunE: func(command *cobra.Command, paths []string) error {
			asJSON, err := wantsJSON(layout)
			if err != nil {
				return err
			}
			limitVerdictsMemory()
			found := findLogs(command, paths, &in)
			v, err := verdictOn(command, in, len(paths) == 0)
			if _, lacksStep := errors.AsType[*job.NoSuchRun](err); found != nil && (err == nil || lacksStep || errors.Is(err, store.ErrNoRecords)) {
				v, err = found.Complete(v)
			}
			if len(paths) == 0 && in.Run != "" && errors.Is(err, fs.ErrNotExist) {
				err = fmt.Errorf("--run: you have no job %q; hpclog jobs lists those that are kept", in.Run)
			}
			if err != nil {
				complain(command, present.WithRuns(err))
				return exitStatus(2)
			}
			return printVerdict(command, v, asJSON, verbose)
		},
	}
	command.Flags().StringVar(&in.Run, "run", "", runHelp)
	command.Flags().BoolVarP(&verbose, "verbose", "v", false, "print all evidence, and the job's set-up: folder, hosts, limits, modules, MPI and variables")
	addFormat(command, &layout)
	return command
}

// withFreshLogs calls read once the node's live and dead processes have written out what they hold.
func withFreshLogs(command *cobra.Command, paths []string, byDefault bool, read func() error) error {
	recoverDead(command, paths)
	live := inquire(command, paths)
	err := read()
	if errors.Is(err, store.ErrNoRecords) || byDefault && errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, errors.New(adviceWithoutLogs(live)))
	}
	return err
}

func verdictOn(command *cobra.Command, in store.Input, byDefault bool) (v *judge.Verdict, err error) {
	err = withFreshLogs(command, in.Paths, byDefault, func() error {
		logs, err := store.Open(command.Context(), in)
		if err == nil {
			logs.Close()
			v = judge.Judge(logs.Job)
		}
		return err
	})
	return v, err
}

func printVerdict(command *cobra.Command, v *judge.Verdict, asJSON, verbose bool) (err error) {
	switch {
	case asJSON:
		err = json.NewEncoder(os.Stdout).Encode(v)
	case verbose:
		_, err = os.Stdout.WriteString(present.Verbose(v))
	default:
		_, err = os.Stdout.WriteString(present.Text(v))
	}
	switch {
	case err != nil:
		complain(command, err)
		return exitStatus(2)
	case len(v.Findings) > 0:
		return exitStatus(1)
	case v.Outcome == judge.Succeeded || v.Outcome == judge.Running:
		return nil
	}
	return exitStatus(3)
}

func addFormat(command *cobra.Command, layout *string) {
	command.Flags().StringVar(layout, "format", "text", "`name` of the format to print: text or json")
	offer(command, "format", "text", "json")
}

func wantsJSON(layout string) (bool, error) {
	layout = strings.ToLower(strings.TrimSpace(layout))
	if layout != "text" && layout != "json" {
		return false, fmt.Errorf("--format: unknown format %q (choose text or json)", layout)
	}
	return layout == "json", nil
}

// adviceWithoutLogs takes whether some process on the node runs under hpclog.
func adviceWithoutLogs(live bool) string {
	advice := "a job leaves logs if it is run with --hang, as in: mpirun -n 4 hpclog run --hang 5m -- ./app"
	if live {
		advice += "\nto see where the processes that run here are now: hpclog stacks"
	}
	return advice
}
