package store

import (
	"slices"

	"github.com/hpclog/hpclog/internal/job"
)

// Paths returns those of the input, with a temporary file in the place of each pipe. They are valid until Close.
func (l *Logs) Paths() []string { return slices.Clone(l.in.Paths) }

// OutputsOfOthers returns the paths of the outputs that only other jobs have written.
func (l *Logs) OutputsOfOthers() map[string]bool {
	isOurs := map[*job.Process]bool{}
	for _, launch := range l.Launches {
		for _, rank := range launch.Ranks {
			for _, p := range rank.Processes {
				isOurs[p] = true
			}
		}
	}
	paths := map[string]bool{}
	for _, log := range l.logs {
		if !log.shared && len(log.Processes) > 0 && len(log.problems) == 0 && !slices.ContainsFunc(log.Processes, func(p *job.Process) bool { return isOurs[p] }) {
			paths[log.outputs[written].Path], paths[log.outputs[flight].Path] = true, true
		}
	}
	return paths
}
