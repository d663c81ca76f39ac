//go:build linux

package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/elf/dl"
	"github.com/hpclog/hpclog/internal/sys"
)

// The kinds of library.
const (
	named     = "library"
	cuda      = "CUDA"
	openCL    = "OpenCL"
	openCLICD = "OpenCL ICD"
	mpi       = "MPI"
)

// Library is the result of trying to load one library.
type Library struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// ICDFile is the file that names an OpenCL driver.
	ICDFile  string   `json:"icd_file,omitempty"`
	Loads    bool     `json:"loads"`
	Path     string   `json:"path,omitempty"`
	Version  string   `json:"version,omitempty"`
	Devices  []string `json:"devices,omitempty"`
	Problems []string `json:"problems,omitempty"`
	// Absent is set if there is no such file. Searched then lists where it was looked for.
	Absent     bool     `json:"absent,omitempty"`
	Searched   []string `json:"searched,omitempty"`
	LoaderText string   `json:"loader_text,omitempty"`
}

// namedLibraries treats a name without a slash as a file in the working
// directory if there is one, as other commands would.
func namedLibraries(names []string) (libraries []Library) {
	for _, name := range names {
		if _, err := os.Lstat(name); (err == nil || name == "") && !strings.Contains(name, "/") {
			name = "./" + name
		}
		libraries = append(libraries, Library{Kind: named, Name: name})
	}
	return libraries
}

var mpiNames = []string{"libmpi.so.40", "libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi_abi.so.1"}

func probeBackends() []Library {
	libraries := append([]Library{{Kind: cuda, Name: "libcuda.so.1"}, {Kind: openCL, Name: "libOpenCL.so.1"}}, installedICDs()...)
	for _, name := range mpiNames {
		libraries = append(libraries, Library{Kind: mpi, Name: name})
	}
	// MPI libraries have several names, and most are absent on any machine. Report absence only if all are.
	absentMPI := func(l Library) bool { return l.Kind == mpi && l.Absent }
	libraries = probeAll(libraries)
	none := libraries[len(libraries)-1]
	if libraries = slices.DeleteFunc(libraries, absentMPI); libraries[len(libraries)-1].Kind != mpi {
		none.Name, none.LoaderText = strings.Join(mpiNames, ", "), ""
		libraries = append(libraries, none)
	}
	return libraries
}

// installedICDs lists the OpenCL drivers, honouring the variables of both common ICD loaders.
func installedICDs() (drivers []Library) {
	for _, name := range filepath.SplitList(os.Getenv("OCL_ICD_FILENAMES")) {
		drivers = append(drivers, Library{Kind: openCLICD, Name: name})
	}
	folder := cmp.Or(os.Getenv("OPENCL_VENDOR_PATH"), "/etc/OpenCL/vendors")
	chosen := cmp.Or(os.Getenv("OCL_ICD_VENDORS"), folder)
	var files []string
	switch entries, err := os.ReadDir(chosen); {
	case err == nil:
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".icd") {
				files = append(files, filepath.Join(chosen, entry.Name()))
			}
		}
	case strings.HasSuffix(chosen, ".icd") && !strings.Contains(chosen, "/"):
		files = []string{filepath.Join(folder, chosen)}
	case strings.HasSuffix(chosen, ".icd"):
		files = []string{chosen}
	case chosen != folder:
		drivers = append(drivers, Library{Kind: openCLICD, Name: chosen})
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		driver := Library{Kind: openCLICD, Name: strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")), ICDFile: file}
		switch {
		case err != nil:
			driver.Problems = []string{err.Error()}
		case driver.Name == "":
			driver.Problems = []string{"the file names no library"}
		case driver.Name != strings.TrimSuffix(string(text), "\n"):
			driver.Problems = []string{fmt.Sprintf("the file holds %q, and the ICD loader takes all but the newline for the name", text)}
		}
		drivers = append(drivers, driver)
	}
	return drivers
}

func probeAll(libraries []Library) []Library {
	var probes sync.WaitGroup
	turns := make(chan struct{}, 4)
	for i := range libraries {
		turns <- struct{}{}
		probes.Go(func() {
			libraries[i].probeApart()
			<-turns
		})
	}
	probes.Wait()
	return libraries
}

const probeTime = 30 * time.Second

// probeApart loads the library in a child process, since a broken driver can crash or hang whatever loads it.
func (l *Library) probeApart() {
	if l.Name == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTime)
	defer cancel()
	self, _ := os.Executable()
	known := l.Problems
	l.Problems = nil
	cmd := exec.CommandContext(ctx, self, ProbeCommand, l.Kind, l.Name)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	// The child reports before and after it calls into the library, so its last report shows how far it got.
	for line := range strings.Lines(string(out)) {
		if _, report, found := strings.Cut(line, probeMark); found {
			_ = json.Unmarshal([]byte(report), l)
		}
	}
	l.Problems = slices.Concat(known, l.Problems)
	if err == nil && (l.Loads || len(l.Problems) > 0) {
		return
	}
	how := fmt.Sprint("did not start: ", err)
	if ctx.Err() != nil {
		how = fmt.Sprint("hung for ", probeTime)
	} else if cmd.ProcessState != nil {
		how = sys.DescribeEnd(cmd.ProcessState.Sys().(syscall.WaitStatus))
	}
	if l.Loads {
		l.Problems = append(l.Problems, "the process that asked it for its devices "+how)
	} else {
		diagnosis := dl.Diagnose(l.Name, "the process that loaded it "+how)
		l.Path, l.Problems = diagnosis.Path, append(l.Problems, diagnosis.Problems...)
	}
}
