package settings

import (
	"strings"
	"testing"
)

func TestOnlyNodePlaceholderSharesAFile(t *testing.T) {
	for _, c := range []struct {
		pattern, want string
		alone, shared bool
	}{
		{"run.%n.log", "/d/run.n01.log", false, true},
		{"%n/", "/d/n01/hpclog.log", false, true},
		{"run.%n.log", "/d/run.n01.r3.log", true, false},
		{"run.%n.%r.log", "/d/run.n01.3.log", false, false},
		{"run.%n.%p.log", "/d/run.n01.7.log", false, false},
		{"run.%h.log", "/d/run.n01.r3.log", false, false},
		{"run.%%n.log", "/d/run.%n.r3.log", false, false},
	} {
		origin := NewOrigin([]string{"PMI_RANK=3"}, "/d", 7, nil)
		origin.Host, origin.Alone = "n01", c.alone
		if outputs, err := ParseOutputs(c.pattern, origin); err != nil || outputs[0].Path != c.want || outputs[0].Shared != c.shared {
			t.Errorf("%+v gives %+v, %v", c, outputs, err)
		}
	}
}

func TestLaunchesAreToldApart(t *testing.T) {
	detect := func(environ string) Launch {
		return DetectLaunch(func(name string) string { return Lookup(strings.Fields(environ), name) })
	}
	const step, openMPI = "SLURM_JOB_ID=1 SLURM_STEP_ID=0 ", "PMIX_NAMESPACE=9 OMPI_COMM_WORLD_RANK=0 OMPI_MCA_orte_precondition_transports="
	if a, b := detect(step+"SLURM_PROCID=0"), detect(step+"SLURM_PROCID=1 MASTER_PORT=1"); a.IDs != b.IDs || !a.Unique {
		t.Errorf("ranks of a step have %+v and %+v", a, b)
	}
	if a, b := detect(openMPI+"a"), detect(openMPI+"b"); a.IDs == b.IDs {
		t.Errorf("both have %+v", a)
	}
	for environ, rank := range map[string]string{
		"SLURM_JOB_ID=1 SLURM_PROCID=0": "", step + "SLURM_PROCID=0 PMI_RANK=2 MPI_LOCALRANKID=2": "PMI_RANK=2", "TORCHELASTIC_RUN_ID=x RANK=1": "RANK=1",
	} {
		if got := detect(environ); got.Unique || got.Rank != rank {
			t.Errorf("%s gives %+v", environ, got)
		}
	}
}
