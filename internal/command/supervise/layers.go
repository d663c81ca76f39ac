//go:build linux

package supervise

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/elf/elfdeps"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// wrappedVariable gives libhpclog-audit.so the pid of the wrapped process and the inode of its stdout.
const wrappedVariable = "_HPCLOG_RUN"

// layers builds the environment that makes the dynamic loader put hpclog's libraries into the program.
type layers struct {
	environ []string
	folder  string
	config  *settings.Config
}

func withLayers(environ []string, origin *settings.Origin, program string) []string {
	self, _ := os.Executable()
	l := layers{environ: environ, folder: filepath.Join(filepath.Dir(self), "..", "lib")}
	l.config, _ = settings.Compile(origin)
	if origin.Job.Launcher != "" || l.traces(record.MPIChannel) {
		l.addMPI(program)
	}
	if l.traces("omp") && !l.load("LD_PRELOAD", "libhpclog-omp.so") && l.names("omp") {
		say("OpenMP is not logged: hpclog was built without omp-tools.h (install libomp's headers, or give make OMP_TOOLS_H)")
	}
	l.addGPUs()
	if l.traces(record.LoadChannel) {
		l.addAuditor(origin.PID)
	}
	if setting(settings.SignalsVar) != "none" && !l.load("LD_PRELOAD", "libhpclog-preload.so") {
		say("no crash reports for a program that is not linked to hpclog: %s lacks libhpclog-preload.so (make install provides it)", l.folder)
	}
	// AddressSanitizer otherwise refuses to start unless it is the first library.
	return prepend(l.environ, "ASAN_OPTIONS", "verify_asan_link_order=0")
}

func (l *layers) traces(channel string) bool { return l.config.Kept(channel) <= record.Debug }

func (l *layers) names(channel string) bool {
	return slices.Contains(l.config.Named, channel) || channel == record.MPIChannel && l.config.Hang > 0
}

// mpiLibraries maps each MPI library's soname to the layer that fits it.
var mpiLibraries = map[string]string{
	"libmpi.so.40": "openmpi", "libmpich.so.12": "mpich", "libmpi.so.12": "mpich", "libmpi_cray.so.12": "mpich", "libmpi_abi.so.1": "abi",
}

// addMPI preloads the layer for the MPI that program links. If that is not known, as for a script
// or a program that loads MPI late, it preloads all: a layer for another MPI passes each call on.
func (l *layers) addMPI(program string) {
	flavours := []string{"abi", "mpich", "openmpi"}
	path, _ := filepath.Abs(program)
	dir, _ := os.Getwd()
	process := elfdeps.Process{Executable: path, LibraryPath: os.Getenv("LD_LIBRARY_PATH"), Dir: dir}
	for name := range process.Diagnose(path, false).Dependencies {
		// Once found, abi wins: a library with the standard ABI may itself depend on its vendor's native one.
		if mpiLibraries[name] != "" && !slices.Equal(flavours, []string{"abi"}) {
			flavours = []string{mpiLibraries[name]}
		}
	}
	loaded := false
	for _, flavour := range flavours {
		loaded = l.load("LD_PRELOAD", "libhpclog-mpi-"+flavour+".so") || loaded
	}
	if !loaded && l.names(record.MPIChannel) {
		say("MPI is not logged: hpclog was built without a layer for %s (run make with its mpicc on PATH)", strings.Join(flavours, " or "))
	}
}

// addGPUs registers the GPU layers, which do nothing until the program starts OpenCL or CUDA.
func (l *layers) addGPUs() {
	const injection = "CUDA_INJECTION64_PATH"
	if path := filepath.Join(l.folder, "libhpclog-opencl.so"); exists(path) {
		// Put ours last: the program calls the last layer in the list first.
		list := slices.DeleteFunc(filepath.SplitList(os.Getenv("OPENCL_LAYERS")), func(other string) bool { return other == path })
		l.set("OPENCL_LAYERS", strings.Join(append(list, path), ":"))
	} else if l.names("opencl") {
		say("OpenCL is not logged: hpclog was built without CL/cl_layer.h (install the OpenCL headers, and run make again)")
	}
	switch path, other := filepath.Join(l.folder, "libhpclog-cuda.so"), os.Getenv(injection); {
	case exists(path) && (other == "" || other == path):
		l.set(injection, path)
		l.load("LD_PRELOAD", filepath.Base(path)) // preloaded too, so that the layer can make way for a profiler
	case exists(path):
		say("CUDA is not logged: another tool has %s=%s", injection, other)
	case l.names("cuda"):
		say("CUDA is not logged: hpclog was built without CUPTI (run make with nvcc on PATH, or give it CUDA_HOME)")
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (l *layers) set(variable, value string) {
	l.environ = slices.DeleteFunc(l.environ, func(entry string) bool { return strings.HasPrefix(entry, variable+"=") })
	l.environ = append(l.environ, variable+"="+value)
}

func (l *layers) addAuditor(pid int) {
	if !l.load("LD_AUDIT", "libhpclog-audit.so") {
		say("library loads are not logged: %s lacks libhpclog-audit.so (make install provides it)", l.folder)
	}
	// With an auditor, the loader sizes static thread-local storage before it
	// has seen the libraries, so reserve more.
	l.environ = prepend(l.environ, "GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192")
	var stdout unix.Stat_t
	_ = unix.Fstat(unix.Stdout, &stdout)
	l.set(wrappedVariable, fmt.Sprint(pid, " ", stdout.Ino))
}

// load adds library to the list in variable, and reports whether the library is installed.
func (l *layers) load(variable, library string) bool {
	path := filepath.Join(l.folder, library)
	if !exists(path) {
		return false
	}
	if strings.Contains(path, " ") { // the loader splits its list at spaces too, so give only the file name
		l.environ, path = prepend(l.environ, "LD_LIBRARY_PATH", l.folder), library
	}
	l.environ = prepend(l.environ, variable, path)
	return true
}

// prepend puts item at the start of a variable's colon list, unless it is in there.
func prepend(environ []string, variable, item string) []string {
	at := slices.IndexFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, variable+"=") })
	if at < 0 {
		return append(environ, variable+"="+item)
	}
	if list := environ[at][len(variable)+1:]; !slices.Contains(strings.Split(list, ":"), item) {
		environ[at] = strings.TrimSuffix(variable+"="+item+":"+list, ":")
	}
	return environ
}
