package sys

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Groups is the folders of the control groups that hold a process for one controller, innermost first.
type Groups struct {
	Folders []string
	// Old is set for version 1, whose files have other names.
	Old bool
}

// GroupsOf takes the folder that has proc and sys, and the process's folder in it.
func GroupsOf(root, proc, controller string) (groups Groups) {
	text, _ := os.ReadFile(path.Join(root, proc, "cgroup"))
	top, group := "", ""
	for line := range strings.Lines(string(text)) {
		switch parts := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3); {
		case len(parts) < 3:
		case slices.Contains(strings.Split(parts[1], ","), controller):
			top, group, groups.Old = controller, path.Clean("/"+parts[2]), true
		case parts[0] == "0" && !groups.Old:
			group = path.Clean("/" + parts[2])
		}
	}
	for more := group != ""; more; more, group = group != "/", path.Dir(group) {
		groups.Folders = append(groups.Folders, path.Join(root, "sys/fs/cgroup", top, group))
	}
	return groups
}

// Tightest returns the folder with the lowest limit, and that. A limit of 0 is none.
func (g Groups) Tightest(limitIn func(folder string) uint64) (folder string, limit uint64) {
	for _, next := range g.Folders {
		if own := limitIn(next); own > 0 && (limit == 0 || own < limit) {
			folder, limit = next, own
		}
	}
	return folder, limit
}

// NumberAfter returns the number that follows label at the start of a line of the file, or 0.
func NumberAfter(file, label string) uint64 {
	text, _ := os.ReadFile(file)
	_, rest, _ := strings.Cut("\n"+string(text), "\n"+label)
	word, _, _ := strings.Cut(strings.TrimSpace(rest), "\n")
	number, _ := strconv.ParseUint(strings.TrimSuffix(word, " kB"), 10, 64)
	return number
}
