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

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/agent/serve"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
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

// writesTo reports whether one of the paths is a file of the process's, or a folder above one.
func (p *process) writesTo(paths []string) bool {
	config, _ := settings.Compile(p.origin)
	for _, path := range paths {
		named, _ := os.Stat(path)
		unmade, _ := filepath.Abs(path) // a process that is well may have written nothing yet
		for _, output := range config.Outputs {
			for place := output.Path; filepath.IsAbs(place) && place != "/"; place = filepath.Dir(place) {
				if info, err := os.Stat(place); err == nil && os.SameFile(info, named) || place == unmade {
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
