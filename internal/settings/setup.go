package settings

import (
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record/value"
)

var (
	// steering begins the names of the variables that steer MPI, threads and GPUs, or describe the allocation.
	steering = strings.Fields(`OMP_ GOMP_ KMP_ MKL_ OPENBLAS_ BLIS_ NUMEXPR_ OMPI_MCA_ PRTE_MCA_ I_MPI_ MPICH_ MPIR_CVAR_ MV2_ UCX_ FI_ PSM2_ PSM3_ NCCL_ GLOO_
		TORCH_NCCL_ PYTORCH_ CUDA_VISIBLE_DEVICES= ROCR_VISIBLE_DEVICES= HIP_VISIBLE_DEVICES= LOADEDMODULES= CONDA_DEFAULT_ENV=
		SLURM_CPUS_ SLURM_CPU_BIND_TYPE= SLURM_MEM_PER_ SLURM_JOB_PARTITION= SLURM_JOB_END_TIME= SLURM_NTASKS_PER_ PBS_WALLTIME= PBS_QUEUE= NCPUS=`)
	// keyWords are wider than secretName: networks have keys of many names, and to hide too much here costs little.
	keyWords = strings.Fields(`KEY UUID AUTH TOKEN SECRET PASSW CRED`)
	// plumbing is what launchers set among those, to tell their ranks whom to call.
	plumbing = strings.Fields(`OMPI_MCA_orte_ OMPI_MCA_ess OMPI_MCA_pmix OMPI_MCA_initial_wdir OMPI_MCA_shmem_RUNTIME OMPI_MCA_num_procs OMPI_MCA_cpu_type
		I_MPI_HYDRA_UUID I_MPI_INFO_ I_MPI_PIN_INFO I_MPI_PIN_MAPPING MPIR_CVAR_CH3_INTERFACE_HOSTNAME`)
)

// setSetup comes after setCommand, which finds the secrets.
func (s *Origin) setSetup(environ []string) {
	const mostVariables, mostBytes = 100, 2 << 10
	for _, entry := range environ {
		begins := func(prefix string) bool { return strings.HasPrefix(entry, prefix) }
		if !slices.ContainsFunc(steering, begins) || slices.ContainsFunc(plumbing, begins) || len(s.Setup) == mostVariables {
			continue
		}
		name, text, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc(keyWords, func(word string) bool { return strings.Contains(strings.ToUpper(name), word) }) {
			text = hidden
		}
		s.Setup = append(s.Setup, name+"="+value.Cut(strings.ReplaceAll(s.Secrets.Hide(text), "\n", " "), mostBytes))
	}
	slices.Sort(s.Setup)
}

// SeeksCauses reports whether captured output is searched at all.
func (s *Origin) SeeksCauses() bool {
	return !slices.Contains([]string{"none", "off"}, strings.ToLower(Clean(s.Env[CausesVar])))
}

// CauseFiles returns the paths in CausesVar.
func (s *Origin) CauseFiles() (paths []string) {
	for path := range strings.FieldsFuncSeq(Clean(s.Env[CausesVar]), func(r rune) bool { return r == ',' || r == ':' }) {
		if path = Clean(path); path != "" && s.SeeksCauses() {
			paths = append(paths, s.absolute(path))
		}
	}
	return paths
}
