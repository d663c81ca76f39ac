package settings

import (
	"fmt"
	"strings"
	"testing"
)

func detect(environment string) Job {
	env := map[string]string{}
	for entry := range strings.FieldsSeq(environment) {
		name, text, _ := strings.Cut(entry, "=")
		env[name] = text
	}
	return DetectJob(func(name string) string { return env[name] })
}

func TestDetectTakesTheInnermostLauncher(t *testing.T) {
	const batch = "SLURM_PROCID=0 SLURM_JOB_ID=9 "
	for environment, want := range map[string]string{
		"RANK=3 WORLD_SIZE=4": " 0/0 ",
		"PMI_RANK=-1":         " 0/0 ",
		batch + "TORCHELASTIC_RUN_ID=none RANK=3 WORLD_SIZE=4 OMPI_COMM_WORLD_RANK=1": "torchrun 3/4 9",
		"OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 PMIX_RANK=3 PMIX_NAMESPACE=n":  "Open MPI 3/4 n",
		batch + "MV2_COMM_WORLD_RANK=3 MV2_COMM_WORLD_SIZE=4 PMI_RANK=1":              "MVAPICH 3/4 9",
		batch + "PMI_RANK=3 PMI_SIZE=4":                                               "PMI 3/4 9",
		batch + "PMI_ID=0 SLURM_STEP_NUM_TASKS=1":                                     "PMI 0/0 9",
		batch + "PMIX_RANK=3 SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=4":                   "PMIx 3/4 9",
		batch + "PALS_RANKID=3":                                                       "PALS 3/0 9",
		batch + "ALPS_APP_PE=3":                                                       "ALPS 3/0 9",
		"JSM_NAMESPACE_RANK=3 JSM_NAMESPACE_SIZE=4 LSB_JOBID=7":                       "jsrun 3/4 7",
		"FLUX_TASK_RANK=3 FLUX_JOB_SIZE=4 FLUX_JOB_ID=ƒ2 SLURM_PROCID=0":              "Flux 3/4 ƒ2",
		batch + "SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=4":                               "Slurm 3/4 9",
	} {
		job := detect(environment)
		if got := fmt.Sprintf("%s %d/%d %s", job.Launcher, job.Rank, job.Size, job.ID); got != want {
			t.Errorf("%s: got %q, want %q", environment, got, want)
		}
	}
}

func TestLaunchIsFoundBehindPMI(t *testing.T) {
	const step = "SLURM_JOB_ID=9 SLURM_STEP_ID=2 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3 "
	for environment, want := range map[string]string{
		step + "PMI_RANK=3 PMI_SIZE=4":                                                  "9.2",
		step + "PMI_RANK=3 PMI_SIZE=8":                                                  "",
		step + "PMI_RANK=3 PMI_SIZE=4 MPI_LOCALRANKID=0":                                "",
		"SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_STEP_ID=-5":                                "9",
		"SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_STEP_ID=4294967291":                        "9",
		"FLUX_TASK_RANK=3 FLUX_JOB_ID=f FLUX_JOB_ID_PATH=/e/f":                          "f./e/f",
		"SLURM_JOB_ID=9 SLURM_PROCID=0 PMI_RANK=0 PMI_SIZE=4":                           "",
		"PMI_RANK=3 PMI_SIZE=4 FLUX_TASK_RANK=3 FLUX_JOB_SIZE=4 FLUX_JOB_ID=f":          "f",
		"PMI_RANK=3 PMI_SIZE=4 PALS_RANKID=3 PALS_APID=a SLURM_JOB_ID=9 SLURM_PROCID=0": "a",
	} {
		if got := detect(environment).Launch; got != want {
			t.Errorf("%s: got %q, want %q", environment, got, want)
		}
	}
}

func TestBatchScriptIsNoLaunch(t *testing.T) {
	for step, want := range map[string]bool{"": false, "-5": false, "4294967291": false, "0": true} {
		env := map[string]string{"SLURM_JOB_ID": "9", "SLURM_PROCID": "0", "SLURM_STEP_ID": step}
		if got := DetectLaunch(func(name string) string { return env[name] }); got.Unique != want {
			t.Errorf("step %q: %+v", step, got)
		}
	}
}
