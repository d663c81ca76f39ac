//go:build linux

package layers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/elf/elfdeps"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// wrappedVariable gives libhpclog-audit.so the pid of the wrapped process and the inode of its stdout.
const wrappedVariable = "_HPCLOG_RUN"

// addLayers makes the dynamic loader put hpclog's libraries into the program.
func (r *Run) addLayers(job settings.Job) {
	if job.Launcher != "" || r.traces(record.MPIChannel) {
		r.addMPI()
	}
	// A hook in Python shows to the program, so one that is alone gets it only if it asks.
	if r.traces(record.TorchChannel) && (job.Launcher != "" || r.names(record.TorchChannel)) {
		r.addTorch(job)
	}
	if r.traces("omp") && !r.load("LD_PRELOAD", "libhpclog-omp.so") && r.names("omp") {
		r.say("OpenMP is not logged: hpclog was built without omp-tools.h (install libomp's headers, or give make OMP_TOOLS_H)")
	}
	r.addGPUs()
	// An auditor changes how the loader lays out thread-local storage, and some programs then do not start. So "all" is not enough.
	if r.traces(record.LoadChannel) && r.hasRuleFor(record.LoadChannel) {
		r.addAuditor()
	}
	if r.setting(settings.SignalsVar) != "none" && !r.load("LD_PRELOAD", "libhpclog-preload.so") {
		r.say("no crash reports for a program that is not linked to hpclog: %s lacks libhpclog-preload.so (make install provides it)", r.folder())
	}
	// AddressSanitizer otherwise refuses to start unless it is the first library.
	r.prepend("ASAN_OPTIONS", "verify_asan_link_order=0")
}

func (r *Run) traces(channel string) bool { return r.Config.Kept(channel) <= record.Debug }

func (r *Run) hasRuleFor(channel string) bool {
	return slices.ContainsFunc(slices.Concat(r.Config.Trace, r.Config.Record), func(rule settings.Rule) bool { return rule.Name == channel && rule.Level <= record.Debug })
}

func (r *Run) names(channel string) bool {
	return slices.Contains(r.Config.Named, channel) || channel == record.MPIChannel && r.Config.Hang > 0
}

// mpiLibraries maps each MPI library's soname to the layer that fits it.
var mpiLibraries = map[string]string{
	"libmpi.so.40": "openmpi", "libmpich.so.12": "mpich", "libmpi.so.12": "mpich", "libmpi_cray.so.12": "mpich", "libmpi_abi.so.1": "abi",
}

// addMPI preloads the layer for the MPI that the program links. If that is not known, as for a script
// or a program that loads MPI late, it preloads all: a layer for another MPI passes each call on.
func (r *Run) addMPI() {
	flavours := []string{"abi", "mpich", "openmpi"}
	path := r.Program
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.Dir, path)
	}
	process := elfdeps.Process{Executable: path, LibraryPath: r.get("LD_LIBRARY_PATH"), Dir: r.Dir}
	for name := range r.Loads.Diagnose(&process, path, false, time.Time{}).Dependencies {
		// Once found, abi wins: a library with the standard ABI may itself depend on its vendor's native one.
		if mpiLibraries[name] != "" && !slices.Equal(flavours, []string{"abi"}) {
			flavours = []string{mpiLibraries[name]}
		}
	}
	loaded := false
	for _, flavour := range flavours {
		loaded = r.load("LD_PRELOAD", "libhpclog-mpi-"+flavour+".so") || loaded
	}
	if !loaded && r.names(record.MPIChannel) {
		r.say("MPI is not logged: hpclog was built without a layer for %s (run make with its mpicc on PATH)", strings.Join(flavours, " or "))
	}
}

// addTorch has Python run python/startup, which does nothing until the program imports torch.
func (r *Run) addTorch(job settings.Job) {
	if folder := filepath.Join(r.folder(), "python", "hpclog-startup"); exists(folder) {
		r.prepend("PYTHONPATH", folder)
		r.set(settings.TorchVar, fmt.Sprint(job.Rank, " ", job.Size))
	}
}

// addGPUs registers the GPU layers, which do nothing until the program starts OpenCL or CUDA.
func (r *Run) addGPUs() {
	const injection = "CUDA_INJECTION64_PATH"
	if path := filepath.Join(r.folder(), "libhpclog-opencl.so"); exists(path) {
		// Put ours last: the program calls the last layer in the list first.
		list := slices.DeleteFunc(filepath.SplitList(r.get("OPENCL_LAYERS")), func(other string) bool { return other == path })
		r.set("OPENCL_LAYERS", strings.Join(append(list, path), ":"))
	} else if r.names(record.OpenCLChannel) {
		r.say("OpenCL is not logged: hpclog was built without CL/cl_layer.h (install the OpenCL headers, and run make again)")
	}
	switch path, other := filepath.Join(r.folder(), "libhpclog-cuda.so"), r.get(injection); {
	case exists(path) && (other == "" || other == path):
		r.set(injection, path)
		r.load("LD_PRELOAD", filepath.Base(path)) // preloaded too, so that the layer can make way for a profiler
	case exists(path):
		r.say("CUDA is not logged: another tool has %s=%s", injection, other)
	case r.names(record.CUDAChannel):
		r.say("CUDA is not logged: hpclog was built without CUPTI (run make with nvcc on PATH, or give it CUDA_HOME)")
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (r *Run) folder() string { return filepath.Join(r.Installation, "..", "lib") }

func (r *Run) addAuditor() {
	if !r.load("LD_AUDIT", "libhpclog-audit.so") {
		r.say("library loads are not logged: %s lacks libhpclog-audit.so (make install provides it)", r.folder())
	}
	// With an auditor, the loader sizes static thread-local storage before it
	// has seen the libraries, so reserve more.
	r.prepend("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192")
	var stdout uint64
	if info, err := r.Stdout.Stat(); err == nil {
		stdout = info.Sys().(*syscall.Stat_t).Ino
	}
	r.set(wrappedVariable, fmt.Sprint(r.PID, " ", stdout))
}

// load adds library to the list in variable, and reports whether the library is installed.
func (r *Run) load(variable, library string) bool {
	path := filepath.Join(r.folder(), library)
	if !exists(path) {
		return false
	}
	if strings.Contains(path, " ") { // the loader splits its list at spaces too, so give only the file name
		r.prepend("LD_LIBRARY_PATH", r.folder())
		path = library
	}
	r.prepend(variable, path)
	return true
}
