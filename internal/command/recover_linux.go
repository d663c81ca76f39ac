package command

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/agent/serve"
	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch"
)

func recoverCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "recover [JOURNAL...]",
		Short: "Write out and remove the journals of dead processes on this node",
		Long: `Write out and remove the journals of dead processes on this node.

The records go where their process would have written them. Those for stdout
and stderr appear on this command's. If an output does not take them, as on a
full disk, the journal is kept and the status is 1.`,
		Example: "  srun --ntasks-per-node=1 hpclog recover",
		RunE: func(command *cobra.Command, named []string) error {
			paths := named
			if len(named) == 0 {
				paths = journalPaths()
			}
			var problems error
			recovered := 0
			for _, path := range paths {
				origin, records, err := serve.Recover(path, new(watch.Diagnosis), sys.OwnStreams())
				switch {
				case len(named) == 0 && (errors.Is(err, serve.ErrInUse) || errors.Is(err, fs.ErrNotExist)):
				case errors.Is(err, serve.ErrInUse):
					problems = errors.Join(problems, fmt.Errorf("%s: its process or its drain is still running", path))
				case err != nil:
					problems = errors.Join(problems, err)
				case origin != nil:
					recovered++
					fmt.Fprintf(command.ErrOrStderr(), "recovered %d records of process %d (rank %d, %s)\n",
						records, origin.PID, origin.Job.Rank, format.OneLine(settings.ShellWords(origin.Command)))
				}
			}
			if recovered == 0 && problems == nil {
				fmt.Fprintln(command.ErrOrStderr(), "nothing to recover")
			}
			return failure(command, problems)
		},
	}
	addSettings(command, onlyJournalDir)
	return command
}

// recoverDead writes out the journals of the dead processes that wrote to these paths, as after a kill of their agent.
func recoverDead(command *cobra.Command, paths []string) {
	var diagnosis watch.Diagnosis
	nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		nowhere = os.Stderr
	}
	deadline := time.Now().Add(drain.LivePatience)
	for _, p := range openProcesses(command) {
		if p.alive || !p.writesTo(paths) {
			continue
		}
		for p.HasDrain() && !p.Removed() && time.Now().Before(deadline) { // the agent is still writing its end
			time.Sleep(10 * time.Millisecond)
		}
		// By default, stderr only repeats what the log gets too.
		streams := sys.Streams{Stdout: &os.Stderr, Stderr: &os.Stderr}
		if p.origin.HasDefaultOutput() || p.origin.OfSite {
			streams.Stderr = &nowhere
		}
		if _, _, err := serve.Recover(p.Path, &diagnosis, streams); err != nil && !errors.Is(err, serve.ErrInUse) && !errors.Is(err, fs.ErrNotExist) {
			complain(command, err)
		}
	}
}
