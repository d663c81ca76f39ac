package command

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
)

func setCommand() *cobra.Command {
	var trace, record string
	command := &cobra.Command{
		Use:   "set [--trace CHANNELS] [--record CHANNELS] (PID... | --all)",
		Short: "Change the channels of running processes on this node",
		Long: `Change the channels of running processes on this node.

The new rules replace the old ones, and the outputs stay as they are.`,
		Example: `  hpclog set --trace solver=debug,mem 37730
  hpclog set --trace '' --record all --all`,
		DisableFlagsInUseLine: true,
	}
	command.Flags().StringVar(&trace, "trace", "", "`channels` to write")
	command.Flags().StringVar(&record, "record", "", "`channels` for the flight recorder")
	command.MarkFlagsOneRequired("trace", "record")
	return sending(command, "changed", func() (request journal.Command, err error) {
		if command.Flags().Changed("trace") {
			request.Trace = &trace
		}
		if command.Flags().Changed("record") {
			request.Record = &record
		}
		return request, errors.Join(new(settings.Rules).Add(settings.Clean(trace)), new(settings.Rules).Add(settings.Clean(record)))
	})
}

func dumpCommand() *cobra.Command {
	command := &cobra.Command{
		Use:                   "dump (PID... | --all)",
		Short:                 "Write out the flight recorders of running processes on this node",
		Example:               "  hpclog dump --all",
		DisableFlagsInUseLine: true,
	}
	return sending(command, "dumped", func() (journal.Command, error) { return journal.Command{Dump: true}, nil })
}

// sending makes command send a request to the processes that its arguments name.
func sending(command *cobra.Command, done string, makeRequest func() (journal.Command, error)) *cobra.Command {
	all := command.Flags().BoolP("all", "a", false, "every running process of yours on this node")
	addSettings(command, onlyJournalDir)
	command.RunE = func(_ *cobra.Command, pids []string) error {
		request, err := makeRequest()
		if err != nil {
			return err
		}
		if *all == (len(pids) > 0) {
			return errors.New("give either process ids from hpclog ps, or --all")
		}
		targets, err := choose(openProcesses(command), pids)
		problems := askEach(targets, func(p *process) error { return p.send(request) })
		for i, p := range targets {
			if problems[i] == nil {
				fmt.Fprintf(command.OutOrStdout(), "%s process %d (rank %d)\n", done, p.ID.PID, p.origin.Job.Rank)
			}
		}
		return failure(command, errors.Join(errors.Join(problems...), err))
	}
	return command
}

// askEach asks all at once, and returns an error or nil for each.
func askEach(processes []process, ask func(*process) error) []error {
	problems := make([]error, len(processes))
	var askers sync.WaitGroup
	for i := range processes {
		askers.Go(func() {
			if err := ask(&processes[i]); err != nil {
				problems[i] = fmt.Errorf("process %d: %w", processes[i].ID.PID, err)
			}
		})
	}
	askers.Wait()
	return problems
}

func (p *process) send(request journal.Command) error {
	if config, _ := settings.Compile(p.origin); request.Dump && len(config.Record) == 0 {
		return errors.New("its flight recorder is off (turn it on with hpclog set --record)")
	}
	return p.Send(request, settings.DefaultWait)
}

// inquire has the processes that write to these paths log their state. It reports whether any process runs at all.
func inquire(command *cobra.Command, paths []string) (live bool) {
	processes, err := choose(openProcesses(command), nil)
	processes = slices.DeleteFunc(processes, func(p process) bool { return !p.writesTo(paths) || !p.HasDrain() })
	problems := askEach(processes, func(p *process) error {
		if err := p.Send(journal.Command{Dump: true, Inquire: true}, settings.DefaultWait); !p.Removed() {
			return err
		}
		return nil // it has ended meanwhile
	})
	if err := errors.Join(problems...); err != nil {
		complain(command, err)
	}
	return err == nil
}
