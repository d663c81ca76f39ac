// Package command is the flags, help and exit statuses of the command hpclog.
package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/sink/format"
)

// exitStatus is the error of a command that has already printed its messages,
// and only needs to exit with this status.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main returns the exit status: 1 if a command could not do all its work, and 2
// if it was called wrongly.
func Main(arguments []string) int {
	root := &cobra.Command{
		Use:           "hpclog",
		Short:         "Run programs under hpclog, read their logs, and control them while they run",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Example: `  mpirun -n 4 hpclog run --trace solver --output 'logs/run.%n.log' -- ./app
  hpclog cat logs --level warn --fold`,
	}
	root.AddCommand(catCommand(), whyCommand(), diffCommand(), reportCommand(), jobsCommand())
	root.AddCommand(linuxCommands()...)
	root.SetArgs(arguments)

	command, err := root.ExecuteC()
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	complain(command, err)
	fmt.Fprintf(command.ErrOrStderr(), "See %s --help.\n", command.CommandPath())
	return 2
}

func complain(command *cobra.Command, err error) {
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimSpace(line); line != "" {
			fmt.Fprintf(command.ErrOrStderr(), "%s: %s\n", command.CommandPath(), format.OneLine(line))
		}
	}
}

// failure prints err and returns exit status 1, or returns nil if err is nil.
func failure(command *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	complain(command, err)
	return exitStatus(1)
}

func offer(command *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}
