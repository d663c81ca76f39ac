package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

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

// isDrain also knows this very process, which may be a drain of the user's own.
func (m member) isDrain() bool {
	return m.name == settings.DrainProgram || m.proc == ownProc()
}

var ownProc = sync.OnceValue(func() string {
	self, _ := os.Readlink("/proc/self")
	return "/proc/" + self
})

func (m member) is(other member) bool {
	return m.proc == other.proc && m.stat.Field(sys.StatStart) == other.stat.Field(sys.StatStart)
}

func (t tree) live() tree { return slices.DeleteFunc(slices.Clone(t), member.isDead) }

func (t tree) working() tree {
	return slices.DeleteFunc(t.live(), func(m member) bool { return m.name == "sleep" })
}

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
		if m.stat.Field(sys.StatState) == "" || known != nil && !m.is(*known) || len(t) > 0 && m.isDrain() {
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

// withOrphans adds the processes that have left the tree before a look could find them, as a daemon does. They are known by
// the variable of the hpclog run that has started the tree's first. It takes the pid of that. This reads all of /proc.
func (t tree) withOrphans(wrapper string) tree {
	if len(t) == 0 || wrapper != strconv.Itoa(sys.OwnPID("/proc/"+t[0].stat.Field(sys.StatParent))) || slices.ContainsFunc(t, member.startsRanks) {
		return t
	}
	all, _ := filepath.Glob("/proc/[0-9]*")
	t = slices.Clone(t)
	for _, proc := range all {
		pid, _, _ := strings.Cut(settings.Lookup(sys.ReadList(proc+"/environ"), settings.WrapperVar), " ")
		if pid != wrapper || slices.ContainsFunc(t, func(m member) bool { return m.proc == proc }) {
			continue
		}
		// An earlier hpclog run may have had the same pid.
		m := member{proc: proc}
		if m.name, m.stat = sys.ReadNameAndStat(proc); !m.isDrain() && m.stat.Number(sys.StatStart) >= t[0].stat.Number(sys.StatStart) {
			t = append(t, m)
		}
	}
	return t
}

// Below returns the folders in /proc of a process and of those below it, down to any launcher. It takes the pid of its hpclog run, if any.
func Below(proc, wrapper string) (procs []string) {
	for _, m := range readTree(proc, nil).withOrphans(wrapper).live() {
		procs = append(procs, m.proc)
	}
	return procs
}
