package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// tree is a process and those below it, parents first.
type tree []member

type member struct {
	proc, name string
	stat       sys.Stat
	tasks      []string // the folders of its threads
	// lastResident is the most memory that it was seen to have, in bytes. A dead process shows none.
	lastResident int64
}

func (m member) isDead() bool { return m.stat.HasEnded() }

// startsRanks reports whether what is below the process is watched on its own account.
func (m member) startsRanks() bool {
	return settings.IsLauncher(m.name) || m.name == settings.WaiterProgram
}

func (m member) is(other member) bool {
	return m.proc == other.proc && m.stat.Field(sys.StatStart) == other.stat.Field(sys.StatStart)
}

func (t tree) live() tree { return slices.DeleteFunc(slices.Clone(t), member.isDead) }

// readTree also keeps those of an earlier tree whose parent has ended.
func readTree(proc string, earlier tree) (t tree) {
	seen, resident := map[string]bool{}, map[string]int64{}
	for _, m := range earlier {
		resident[m.proc] = m.lastResident
	}
	var add func(proc string, known *member)
	add = func(proc string, known *member) {
		m := member{proc: proc}
		m.name, m.stat = sys.ReadNameAndStat(proc)
		if m.stat.Field(sys.StatState) == "" || known != nil && !m.is(*known) || len(t) > 0 && m.name == settings.DrainProgram {
			return
		}
		m.lastResident = max(resident[proc], int64(m.stat.Number(sys.StatResident))*int64(os.Getpagesize()))
		m.tasks, _ = filepath.Glob(proc + "/task/*")
		t, seen[proc] = append(t, m), true
		for _, task := range m.tasks {
			children, _ := os.ReadFile(task + "/children")
			for child := range strings.FieldsSeq(string(children)) {
				if !m.startsRanks() && !seen["/proc/"+child] {
					add("/proc/"+child, nil)
				}
			}
		}
	}
	add(proc, nil)
	for i, m := range earlier {
		if !seen[m.proc] {
			add(m.proc, &earlier[i])
		}
	}
	return t
}

// Below returns the folders in /proc of a process and of those below it, down to any launcher.
func Below(proc string) (procs []string) {
	for _, m := range readTree(proc, nil).live() {
		procs = append(procs, m.proc)
	}
	return procs
}
