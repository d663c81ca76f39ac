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

	"github.com/hpclog/hpclog/internal/explain"
	"github.com/hpclog/hpclog/internal/settings"
)

const runHelp = "`run` to take: a number from 1, -2 for the last but one, or a job's id (default the newest)"

func whyCommand() *cobra.Command {
	in, layout := explain.Input{Stdin: os.Stdin}, ""
	command := &cobra.Command{
		Use:   "why [PATH...]",
		Short: "Say what failed first in a job, on which rank and where",
		Long: `Say what failed first in a job, on which rank and where.

It reads the logs of a live or dead job, as hpclog cat does, or ` + settings.DefaultFolder + ` if
there is no PATH. Processes on this node that write those logs are first asked for
their state, their stacks and their flight recorders. The exit status is 1 with
findings, 0 without, and 2 if the logs could not be read.`,
		Example: `  mpirun -n 4 hpclog run --hang 60s -- ./app
  hpclog why
  hpclog why logs --run -2 --format json`,
		RunE: func(command *cobra.Command, paths []string) error {
			asJSON, err := wantsJSON(layout)
			if err != nil {
				return err
			}
			debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), 2*catMemory))
			in.Paths = orDefaultFolder(paths)
			live := inquire(command, in.Paths)
			v, err := explain.Read(command.Context(), in)
			if errors.Is(err, explain.ErrNoRecords) || len(paths) == 0 && errors.Is(err, fs.ErrNotExist) {
				err = errors.Join(err, errors.New(adviceWithoutLogs(live)))
			}
			if err == nil && asJSON {
				err = json.NewEncoder(os.Stdout).Encode(v)
			} else if err == nil {
				_, err = os.Stdout.WriteString(v.Text())
			}
			if err != nil {
				complain(command, err)
				return exitStatus(2)
			}
			return exitStatus(min(len(v.Findings), 1))
		},
	}
	command.Flags().StringVar(&in.Run, "run", "", runHelp)
	addFormat(command, &layout)
	return command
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

func orDefaultFolder(paths []string) []string {
	if len(paths) == 0 {
		return []string{settings.DefaultFolder}
	}
	return paths
}
