package command

import (
	"encoding/json"
	"fmt"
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
there is no PATH. The exit status is 1 with findings, 0 without, and 2 if the
logs could not be read.`,
		Example: `  mpirun -n 4 hpclog run --hang 60s -- ./app
  hpclog why
  hpclog why logs --run -2 --format json`,
		RunE: func(command *cobra.Command, paths []string) error {
			layout = strings.ToLower(strings.TrimSpace(layout))
			if layout != "text" && layout != "json" {
				return fmt.Errorf("--format: unknown format %q (choose text or json)", layout)
			}
			debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), 2*catMemory))
			in.Paths = orDefaultFolder(paths)
			v, err := explain.Read(command.Context(), in)
			if err == nil && layout == "json" {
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
	command.Flags().StringVar(&layout, "format", "text", "`name` of the format to print: text or json")
	offer(command, "format", "text", "json")
	return command
}

func orDefaultFolder(paths []string) []string {
	if len(paths) == 0 {
		return []string{settings.DefaultFolder}
	}
	return paths
}
