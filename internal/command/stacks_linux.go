package command

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch"
	"github.com/hpclog/hpclog/internal/watch/stacks"
)

func stacksCommand() *cobra.Command {
	var layout string
	command := &cobra.Command{
		Use:   "stacks [PID...]",
		Short: "Show where your running processes on this node are, the odd ones first",
		Long: `Show where your running processes on this node are, the odd ones first.

Threads at the same place are shown once, with their ranks. The text has the
program's own frames, and JSON has all. The processes get no signal, and go on.
Without a PID it takes all that hpclog ps lists.`,
		Example: `  hpclog stacks
  srun --overlap --jobid 4711 --ntasks-per-node 1 hpclog stacks`,
		RunE: func(command *cobra.Command, pids []string) error {
			asJSON, err := wantsJSON(layout)
			if err != nil {
				return err
			}
			processes, err := choose(openProcesses(command), pids)
			merged := mergeStacks(processes)
			if asJSON {
				return failure(command, errors.Join(err, json.NewEncoder(command.OutOrStdout()).Encode(append([]judge.Stack{}, merged...))))
			}
			_, writeErr := io.WriteString(command.OutOrStdout(), present.StacksText(merged))
			return failure(command, errors.Join(err, writeErr))
		},
	}
	addFormat(command, &layout)
	addSettings(command, onlyJournalDir)
	return command
}

func mergeStacks(processes []process) []judge.Stack {
	var diagnosis watch.Diagnosis
	// A process's stacks include those below it.
	covered := map[string]bool{}
	for _, p := range processes {
		for i, proc := range watch.Below(sys.ProcPath(p.ID.PID), "") {
			covered[proc] = covered[proc] || i > 0 && p.ID.Visible()
		}
	}
	processes = slices.DeleteFunc(processes, func(p process) bool { return p.origin.Role != record.RoleRank && covered[sys.ProcPath(p.ID.PID)] })
	taken := make([][]record.Stack, len(processes))
	var takers sync.WaitGroup
	for i, p := range processes {
		takers.Go(func() { taken[i] = p.stacks(&diagnosis) })
	}
	takers.Wait()
	var merger judge.StackMerger
	for i, p := range processes {
		merger.Add(p.origin.Job.Rank, taken[i])
	}
	return merger.Stacks()
}

// stacks turns to the agent where only that may use ptrace, as under Yama.
func (p *process) stacks(diagnosis *watch.Diagnosis) []record.Stack {
	var own []record.Stack
	if p.ID.Visible() {
		own = diagnosis.Stacks(sys.ProcPath(p.ID.PID))
	}
	if (own == nil || slices.ContainsFunc(own, func(s record.Stack) bool { return s.Unread == stacks.Forbidden })) && p.HasDrain() {
		if answer, err := p.AskForStacks(settings.DefaultWait); err == nil {
			return *answer
		}
	}
	return own
}
