package command

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/command/supervise"
	"github.com/hpclog/hpclog/internal/settings"
)

func linuxCommands() []*cobra.Command {
	return []*cobra.Command{runCommand(), doctorCommand(), probeCommand(), psCommand(), setCommand(), dumpCommand(), recoverCommand(), {
		Use: supervise.ExecCommand, Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, arguments []string) error { return exitStatus(supervise.Exec(arguments[0])) },
	}}
}

func flagOf(variable string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(variable, "HPCLOG_")), "_", "-")
}

// addSettings gives the command a flag for each of the variables. Giving the
// flag sets the variable; a list that is given twice is joined.
func addSettings(command *cobra.Command, wanted func(variable string) bool) {
	command.Flags().SortFlags = false
	for _, v := range settings.Variables {
		if !wanted(v.Name) {
			continue
		}
		given := ""
		command.Flags().Func(flagOf(v.Name), v.Help, func(text string) error {
			if v.List && given != "" {
				text = given + "," + text
			}
			given = text
			return os.Setenv(v.Name, text)
		})
	}
}

func anyVariable(string) bool { return true }

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [flags] -- PROGRAM [ARGUMENT...]",
		Short: "Run a program with crash reports, whether or not it is linked to hpclog",
		Long: `Run a program with crash reports, whether or not it is linked to hpclog.

It forwards signals, says what ended the program if that failed, stays until
every record is written, and ends as the program did. Put it behind mpirun or
srun. Each flag sets the variable of its name: --trace sets HPCLOG_TRACE.`,
		Example: `  mpirun -n 4 hpclog run -- ./app
  mpirun -n 4 hpclog run --trace solver --output 'logs/run.%r.log' -- ./app
  srun hpclog run --record all -- python3 train.py`,
		DisableFlagsInUseLine: true,
		RunE: func(_ *cobra.Command, arguments []string) error {
			if len(arguments) == 0 {
				return errors.New("name the program to run")
			}
			return exitStatus(supervise.Run(arguments))
		},
	}
	command.Flags().SetInterspersed(false)
	addSettings(command, anyVariable)
	return command
}
