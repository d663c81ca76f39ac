package command

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

func psCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ps",
		Short: "List your processes on this node that have a journal",
		Long: `List your processes on this node that have a journal.

A process has one under hpclog run, after log.Start, once a setting is given,
and from its first warning on. The journal of a dead one waits for hpclog recover.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			table := tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "PID\tRANK\tJOB\tSTATE\tTRACE\tRECORD\tCOMMAND")
			for _, p := range openProcesses(command) {
				state := "running"
				if !p.alive {
					state = "dead"
				} else if !p.HasDrain() {
					state = "undrained"
				}
				config, _ := settings.Compile(p.origin)
				cells := []string{
					strconv.Itoa(p.ID.PID), strconv.Itoa(p.origin.Job.Rank), p.origin.Job.ID, state,
					config.Trace.String(), config.Record.String(), settings.ShellWords(p.origin.Command),
				}
				for i, cell := range cells {
					cells[i] = cmp.Or(format.OneLine(cell), "-")
				}
				fmt.Fprintln(table, strings.Join(cells, "\t"))
			}
			return failure(command, table.Flush())
		},
	}
	addSettings(command, onlyJournalDir)
	return command
}
