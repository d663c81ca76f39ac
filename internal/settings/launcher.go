package settings

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Job is a process's place in a parallel job. The zero Job is "no job".
type Job struct {
	Launcher string
	Rank     int
	Size     int    // 0 if the launcher does not tell
	ID       string // the batch job's, or else the launch's; may be empty
	Launch   string // tells launches apart, where the launcher allows it
	// Restart counts how often Slurm has requeued the job. ArrayTask is its name in a job array, if any.
	Restart   int
	ArrayTask string
	// ArraySize is how many tasks that array has, or 0.
	ArraySize int
	// Batch is set if ID is a batch system's. Step is Slurm's, if the process is one of its tasks.
	Batch bool
	Step  string
	// Attempt counts from 1 how often torchrun has started the ranks. It is 0 under other launchers.
	Attempt int
}

// The names of launchers are cut to the 15 bytes that Linux keeps. torchrun calls itself pt_elastic once it runs.
var (
	// LauncherFamilies may go on after a dot or a dash, as mpirun.openmpi does.
	LauncherFamilies = strings.Fields("mpirun mpiexec orterun prterun")
	OtherLaunchers   = strings.Fields(`orted prted prte hydra_pmi_proxy hydra_bstrap_pr pmi_proxy mpirun_rsh mpispawn
		srun slurmstepd palsd aprun jsrun flux-shell torchrun pt_elastic`)
)

// IsLauncher reports whether a program of that name starts ranks.
func IsLauncher(name string) bool {
	family, _, _ := strings.Cut(strings.ReplaceAll(name, "-", "."), ".")
	return slices.Contains(LauncherFamilies, family) || slices.Contains(OtherLaunchers, name[:min(len(name), 15)])
}

// The values of Job.Launcher that need special cases.
const (
	OpenMPI  = "Open MPI"
	Torchrun = "torchrun"
)

// Launchers do not clear the variables of those around them (a batch script
// has SLURM_PROCID=0), so the innermost come first.
var launchers = []struct {
	name, requires, rank, size string
	launch                     []string
}{
	{Torchrun, TorchrunVar, "RANK", "WORLD_SIZE", []string{TorchrunVar}},
	{OpenMPI, "", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", []string{"PMIX_NAMESPACE"}},
	{"MVAPICH", "", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", nil},
	{"PMI", "", "PMI_RANK", "PMI_SIZE", nil},
	{"PMI", "", "PMI_ID", "", nil},
	{"PMIx", "", "PMIX_RANK", "", []string{"PMIX_NAMESPACE"}},
	{"PALS", "", "PALS_RANKID", "", []string{"PALS_APID"}},
	{"ALPS", "", "ALPS_APP_PE", "", nil},
	{"jsrun", "", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", nil},
	{"Flux", "", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", []string{"FLUX_JOB_ID", "FLUX_JOB_ID_PATH"}}, // a nested instance gives out the same ids
	{"Slurm", "", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", []string{"SLURM_JOB_ID", slurmStep}},
}

// RankVariables yields, for the C library, each variable that holds a rank,
// and any other variable that must be set for it to count.
func RankVariables(yield func(name, requires string) bool) {
	for _, l := range launchers {
		if !yield(l.rank, l.requires) {
			return
		}
	}
}

// Launch is what the environment says of the launch that a process is part of.
type Launch struct {
	// Rank is the entry that gives the rank, as in PMI_RANK=3. It is empty outside a launch.
	Rank string
	// IDs is the same for all ranks. Unique is set if it differs for any other launch on the node.
	IDs    string
	Unique bool
}

// DetectLaunch reads the environment through getenv.
func DetectLaunch(getenv func(string) string) Launch {
	job := DetectJob(getenv)
	// A batch script has rank 0 of no step, and each program in it is a launch of its own.
	if job.Launcher == "" || job.Launcher == "Slurm" && idPart(getenv, slurmStep) == "" {
		return Launch{}
	}
	// torchrun's id is the user's choice, and often the same.
	launch := Launch{IDs: fmt.Sprintln(job.Launcher, job.ID, job.Launch, job.Restart), Unique: job.Launch != "" && job.Launcher != Torchrun}
	if job.Launcher == OpenMPI { // version 4's id is a hash of 16 bits, but its key for the network is random
		launch.IDs += getenv("OMPI_MCA_orte_precondition_transports")
	}
	for _, l := range launchers {
		if l.name == job.Launcher && launch.Rank == "" && getenv(l.rank) != "" {
			launch.Rank = l.rank + "=" + getenv(l.rank)
		}
	}
	return launch
}

var batchJobVariables = []string{"SLURM_JOB_ID", "FLUX_JOB_ID", "LSB_JOBID", "PBS_JOBID"}

// DetectJob reads the environment through getenv.
func DetectJob(getenv func(string) string) Job {
	number := func(name string) (int, bool) {
		n, err := strconv.ParseUint(strings.TrimSpace(getenv(name)), 10, 31)
		return int(n), err == nil
	}
	var job Job
	for _, l := range launchers {
		rank, ok := number(l.rank)
		if !ok || l.requires != "" && getenv(l.requires) == "" {
			continue
		}
		size, sized := number(l.size)
		if job.Launcher == "" {
			job = Job{Launcher: l.name, Rank: rank, Launch: joinSet(getenv, l.launch)}
		}
		// With srun --mpi=pmix and jsrun, PMIx has no size, so take it from the launcher's own variables.
		if sized && job.Size == 0 && rank == job.Rank && size > rank && (job.Launcher == l.name || job.Launcher == "PMIx") {
			job.Size = size
		}
		// Under srun --mpi=pmi2, Flux and PALS, PMI's variables have no launch
		// id, but the launcher's own do. Hydra, which sets MPI_LOCALRANKID,
		// has no id, and must not take that of the Slurm step around it.
		sameTasks := rank == job.Rank && (l.size == "" || sized && size == job.Size)
		if job.Launcher == "PMI" && job.Launch == "" && sameTasks && getenv("MPI_LOCALRANKID") == "" {
			job.Launch = joinSet(getenv, l.launch)
		}
	}
	job.Restart, _ = number("SLURM_RESTART_COUNT")
	if array, task := getenv("SLURM_ARRAY_JOB_ID"), getenv("SLURM_ARRAY_TASK_ID"); array != "" && task != "" {
		job.ArrayTask = array + "_" + task
		job.ArraySize, _ = number("SLURM_ARRAY_TASK_COUNT")
	}
	// An mpirun within a step, or one that uses srun to reach other nodes, leaves that step's variables to its ranks.
	if task, isTask := number("SLURM_PROCID"); isTask && task == job.Rank && getenv("MPI_LOCALRANKID") == "" && job.Launcher != OpenMPI {
		job.Step = idPart(getenv, slurmStep)
	}
	if job.Launcher == Torchrun {
		restarts, _ := number("TORCHELASTIC_RESTART_COUNT")
		job.Attempt, job.Step = 1+restarts, idPart(getenv, slurmStep)
	}
	job.ID = job.Launch
	for _, name := range batchJobVariables {
		if id := getenv(name); id != "" {
			job.ID, job.Batch = id, true
			break
		}
	}
	return job
}

const slurmStep = "SLURM_STEP_ID"

// idPart returns "" for a value that stands for no id. From Slurm 26.05 on, a batch script has the step -5, which is also printed without a sign.
func idPart(getenv func(string) string, name string) string {
	part := getenv(name)
	if _, err := strconv.ParseUint(strings.TrimSpace(part), 10, 31); part == "none" || name == slurmStep && err != nil {
		return ""
	}
	return part
}

func joinSet(getenv func(string) string, names []string) string {
	var parts []string
	for _, name := range names {
		if part := idPart(getenv, name); part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ".")
}
