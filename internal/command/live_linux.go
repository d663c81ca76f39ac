package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/agent/serve"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

func onlyJournalDir(variable string) bool { return variable == settings.JournalDirVar }

func journalPaths() []string { return journal.List(journal.Folders(os.Getenv(settings.JournalDirVar))) }

// process is a journal of this user on this node.
type process struct {
	*journal.Journal
	origin *settings.Origin
	alive  bool
}

// openProcesses leaves its journals open until the command exits.
func openProcesses(command *cobra.Command) (processes []process) {
	for _, path := range journalPaths() {
		j, err := journal.Open(path)
		if _, other := errors.AsType[*journal.VersionError](err); other {
			complain(command, err)
		}
		if err != nil {
			continue
		}
		if origin, err := j.Origin(); err == nil {
			processes = append(processes, process{j, origin, serve.Alive(j)})
		}
	}
	slices.SortFunc(processes, func(a, b process) int {
		return cmp.Or(strings.Compare(a.origin.Job.ID, b.origin.Job.ID), a.origin.Job.Rank-b.origin.Job.Rank, a.ID.PID-b.ID.PID)
	})
	return processes
}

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
		return p.Send(journal.Command{Dump: true, Inquire: true}, settings.DefaultWait)
	})
	if err := errors.Join(problems...); err != nil {
		complain(command, err)
	}
	return err == nil
}

// writesTo reports whether one of the paths is a file of the process's, or a folder above one.
func (p *process) writesTo(paths []string) bool {
	config, _ := settings.Compile(p.origin)
	for _, path := range paths {
		named, _ := os.Stat(path)
		for _, output := range config.Outputs {
			for place := output.Path; filepath.IsAbs(place) && place != "/"; place = filepath.Dir(place) {
				if info, err := os.Stat(place); err == nil && os.SameFile(info, named) {
					return true
				}
			}
		}
	}
	return false
}

// choose returns the live processes that pids name, or all if there are no
// pids. The pid of an hpclog run selects all processes below it.
func choose(processes []process, pids []string) (chosen []process, err error) {
	const remedy = "a process has one under hpclog run, after log.Start, or once a setting is given"
	processes = slices.DeleteFunc(processes, func(p process) bool { return !p.alive })
	if len(pids) == 0 && len(processes) == 0 {
		return nil, errors.New("no running process of yours has a journal; " + remedy)
	} else if len(pids) == 0 {
		return processes, nil
	}
	for _, text := range strings.Fields(strings.ReplaceAll(strings.Join(pids, " "), ",", " ")) {
		before := len(chosen)
		for _, p := range processes {
			if text == strconv.Itoa(p.ID.PID) || text == p.origin.Wrapper {
				chosen = append(chosen, p)
			}
		}
		if len(chosen) == before {
			err = errors.Join(err, fmt.Errorf("%q is no running process of yours with a journal; %s", text, remedy))
		}
	}
	return chosen, err
}
