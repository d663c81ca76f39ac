//go:build linux

package agent

import (
	"os"
	"testing"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

func ownJournal(t *testing.T) *journal.Journal {
	j, err := journal.Create(journal.Identify(os.Getpid()), []string{t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(j.Close)
	return j
}

func TestRanksOfOneStepShareAnAgentAndStepsDoNot(t *testing.T) {
	j := ownJournal(t)
	name := func(step, rank string) string {
		return launchName(j, []string{"SLURM_JOB_ID=7", "SLURM_STEP_NUM_TASKS=2", "SLURM_STEP_ID=" + step, "SLURM_PROCID=" + rank})
	}
	if name("0", "0") != name("0", "1") || name("0", "0") == name("1", "0") {
		t.Error(name("0", "0"), name("0", "1"), name("1", "0"))
	}
}

func TestRoles(t *testing.T) {
	s := &session{agent: new(agent), journal: ownJournal(t)}
	s.agent.sessions = []*session{s}
	mpirun := []settings.Ancestor{{Name: "mpirun", PID: 5}}
	for _, c := range []struct {
		origin settings.Origin
		want   string
	}{
		{settings.Origin{Command: []string{"/usr/bin/mpirun", "./app"}}, record.RoleLauncher},
		{settings.Origin{Parent: 5, Launchers: mpirun, Wrapper: "4"}, record.RoleRank},
		{settings.Origin{Parent: 6, Launchers: mpirun, Wrapper: "4"}, record.RoleHelper},
		{settings.Origin{Parent: 6, Worker: true}, record.RoleWorker},
		{settings.Origin{Parent: os.Getpid()}, record.RoleHelper},
		{settings.Origin{Parent: 6}, record.RoleRank},
	} {
		if got := s.roleOf(&c.origin); got != c.want {
			t.Errorf("%+v is a %s, want %s", c.origin, got, c.want)
		}
	}
}
