//go:build linux

package native

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/command/doctor"

	. "github.com/hpclog/hpclog/tests/harness"
)

// makeBackend builds lib/libbackend.so, which needs librt2.so, which needs two
// drivers. It then runs a script in lib, where "make NAME CODE FLAGS" builds a library.
func makeBackend(j *Job, script string) {
	j.Helper()
	j.Shell(`set -e; mkdir lib; cd lib
		make() { name=$1 code=$2; shift 2; echo "$code" | cc -shared -fPIC -w -o $name -Wl,-soname,$name -Wl,--no-as-needed -L. -xc - "$@"; }
		echo 'DRV_2 { global: drive; };' >../new.map; echo 'DRV_1 { global: drive; };' >../old.map
		make libdrv.so.1 'int drive() { return 1; }' -Wl,--version-script,../new.map
		make libfabric.so.7 'int weave() { return 1; }'
		make librt2.so 'int run() { return drive() + weave(); }' -l:libdrv.so.1 -l:libfabric.so.7 -Wl,-rpath,'$ORIGIN'
		make libbackend.so 'int backend() { return run(); }' -lrt2 -Wl,-rpath,'$ORIGIN'
		` + script).Quiet()
}

func goLoader(t *testing.T) string {
	return Product(t, "goloader", "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", "OUT", "./tests/testdata/goloader")
}

func TestEveryWayOfLoadingNamesTheRealCause(t *testing.T) {
	const chain = `libbackend.so needs librt2.so, which needs `
	for name, c := range map[string]struct{ script, cause string }{
		"two_libraries_missing": {`rm libdrv.so.1 libfabric.so.7`, chain + `libdrv.so.1: not found(; |\n +why +)` + chain + `libfabric.so.7: not found`},
		"runpath_is_not_inherited": {
			`make librt2.so 'int run() { return drive(); }' -l:libdrv.so.1`,
			chain + `libdrv.so.1: not found \(it is in \S+/lib: add that to LD_LIBRARY_PATH, or to the RUNPATH of librt2.so\)`,
		},
		"wrong_architecture": {`printf '\025' | dd of=libdrv.so.1 bs=1 seek=18 conv=notrunc status=none`, chain + `libdrv.so.1: wrong architecture: \S+ is for ppc64, not`},
		"missing_symbol":     {`make libfabric.so.7 'int other;'`, chain + `symbol weave: no library defines it`},
		"missing_version":    {`make libdrv.so.1 'int drive() {}' -Wl,--version-script,../old.map`, chain + `version DRV_2 of libdrv.so.1: \S+/libdrv.so.1 does not have it`},
		"dangling_link":      {`ln -sf libdrv.so.1.2 libdrv.so.1`, chain + `libdrv.so.1: \S+ is a dangling link to libdrv.so.1.2`},
		"linker_script":      {`printf '%100s\nGROUP ( /usr/lib/libbackend.so.3 )' '' >libbackend.so`, `libbackend.so is a linker script, not a shared library \(it names /usr/lib/libbackend.so.3\)`},
		"empty_file":         {`: >libdrv.so.1`, chain + `libdrv.so.1: \S+ is empty`},
		"no_permission":      {`chmod 0 libdrv.so.1`, chain + `libdrv.so.1: no permission to read \S+/libdrv.so.1`},
	} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t)
			makeBackend(j, c.script)
			// In a user namespace without a mapping, not even root may read everything.
			run := func(j *Job, words ...string) Result { return j.Run(append([]string{"unshare", "-U"}, words...)...) }
			if name != "no_permission" {
				run = (*Job).Run
			}
			run(j, goLoader(t), "libbackend.so", "absent", "lib").Exits(1).Says(`^cannot load libbackend.so: (\S*/)?`+c.cause, `\n\tlooked in: absent, lib, .*/etc/ld.so.cache`, `\n\tthe loader said: `)
			j.Once(run(j, Hpclog(), "doctor", "lib/libbackend.so").Exits(1).Stdout, `^lib/libbackend.so does not load\n +why +(\S*/)?`+c.cause)

			plain, own := Compile(t, "cc", Data("loader.c"), "-Wl,-rpath,"+j.Path("lib")), Linked(t, "loader.c", "-DLINKED", "-Wl,-rpath,"+j.Path("lib"))
			loaderText := regexp.QuoteMeta(run(j, plain, "libbackend.so").Quiet().Stdout)
			j.Once(run(j.With("HPCLOG_TRACE=unified"), own, "libbackend.so").Quiet().Stdout, `Failed to load .*`+c.cause, `(?m)^`+loaderText)
			if name != "no_permission" {
				out := j.Run(Hpclog(), "run", "--trace", "unified", plain, "libbackend.so").Quiet().Stdout
				j.Once(out, "Attempting: libbackend.so\n", "Failed to load", `Failed to load.*`+c.cause, `(?m)^`+loaderText)
			}
		})
	}
}

func TestTracingDoesNotChangeWhichFileIsFound(t *testing.T) {
	j := NewJob(t)
	makeBackend(j, "")
	// Only the caller's RUNPATH leads to the library.
	runpath := "-Wl,--enable-new-dtags,-rpath," + j.Path("lib")
	plain, own := Compile(t, "cc", Data("loader.c"), runpath), Linked(t, "loader.c", "-DLINKED", runpath)
	const outcome = `(?m)^loaded: \S+/lib/libbackend.so: undefined symbol: absent$`
	j.Once(j.Run(own, "libbackend.so").Quiet().Stdout, outcome, "\n")
	j.Once(j.With("AF_TRACE=unified").Run(own, "libbackend.so").Quiet().Stdout, outcome,
		`\[ loader.c:13 \] Attempting: libbackend.so\n.*Found: \S+/lib/libbackend.so\n.*Loading: backend\n.*Loading: absent\n.*Failed to load .*undefined symbol: absent\n`)
	out := j.Run(Hpclog(), "run", "--trace", "unified", plain, "libbackend.so").Quiet().Stdout
	j.Once(out, outcome, `Attempting: libbackend.so\n.*Found: \S+/libbackend.so\n.*Found: \S+/librt2.so\n.*Found: \S+/libdrv.so.1\n`)
	j.Never(out, "Failed")
	j.Once(j.Run(Hpclog(), "run", "--trace", "unified", plain, "libabsent.so").Quiet().Stdout, `Failed to load libabsent.so: not found\t.*searched=\S+/lib:`)
}

func TestRunExplainsAProgramThatCannotStart(t *testing.T) {
	j := NewJob(t)
	makeBackend(j, `echo 'int main() { return backend(); }' | cc -w -o ../app -xc - -L. -lbackend -Wl,-rpath,'$ORIGIN/lib'; rm libdrv.so.1 libfabric.so.7`)
	j.Once(j.Run(Hpclog(), "run", "--trace", "unified", "./app").Exits(127).Stdout,
		`Failed to load app needs libbackend.so, which needs librt2.so, which needs libdrv.so.1: not found; .*libfabric.so.7: not found`)
}

func TestVerdictNamesTheLibraryWithoutAnAuditor(t *testing.T) {
	j := NewJob(t)
	makeBackend(j, `echo 'int main() { return backend(); }' | cc -w -o ../app -xc - -L. -lbackend -Wl,-rpath,'$ORIGIN/lib'; rm libdrv.so.1`)
	const cause = `needs librt2.so, which needs libdrv.so.1: not found`
	for script, want := range map[string]string{
		`hpclog run --record all ./app >/dev/null 2>&1`:                                                  "could not load:\n.* app needs libbackend.so, which " + cause,
		`hpclog run --hang 5m sh -c './app || exit 1' 2>&1 | cat`:                                        "could not load:\n.* app needs libbackend.so, which " + cause,
		`hpclog run --record all sh -c 'echo lib/libbackend.so: $("$0" lib/libbackend.so); exit 1' "$1"`: "could not load:\n.*libbackend.so " + cause,
		`hpclog run --record all sh -c '"$0" lib/libbackend.so; exit 1' "$1"`:                            "it printed: libdrv.so.1: cannot open shared object file",
	} {
		j.Shell(script, Compile(t, "cc", Data("loader.c")))
		j.Once(j.Run(Hpclog(), "why").Exits(1).Stdout, want)
	}
	j.Run(Hpclog(), "run", "--record", "all", "sh", "-c", `test -z "$LD_AUDIT$GLIBC_TUNABLES" && exit 127`).Exits(127)
	j.Never(j.Run(Hpclog(), "why").Stdout, "could not load")
}

func TestTracedScriptKeepsItsCommandsOutput(t *testing.T) {
	j := NewJob(t)
	out := j.Run(Hpclog(), "run", "--trace", "unified", "sh", "-c", `echo "<$("$0" liba.so)>"; "$0" libb.so; true`, Compile(t, "cc", Data("loader.c"))).Quiet().Stdout
	j.Once(out, "<liba.so: cannot open[^\n]*>\n", "Failed to load libb.so")
}

func TestBackendsExampleFailsOverToOpenCL(t *testing.T) {
	NeedOpenCL(t)
	j := NewJob(t, "AF_TRACE=unified,mem", "CUDA_VISIBLE_DEVICES=", "OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd")
	program := Product(t, "backends", "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", "OUT", "./examples/backends")
	j.Once(j.Run(program).Quiet().Stdout, `(?s)Attempting: Default System Paths\tlibrary=libcuda.*(Failed to load|No devices found for) libcuda.so.1.*`+
		`Found: \S+/libOpenCL.so.1.*Device Count: 1\..*AF_DEFAULT_BACKEND: OpenCL.*Loading: clCreateBuffer.*nativeAlloc: 4 KB 0x\w+\t.*nativeFree: 0x`)
	j.Once(j.With("OCL_ICD_VENDORS="+j.Dir).Run(program).Quiet().Stdout,
		`(?s)Device Count: 0\..*Skipping: No devices found for libOpenCL.so.1.*AF_DEFAULT_BACKEND: CPU.*nativeAlloc: 4 KB 0x\w+\tspace=host`)
}

func runDoctor(j *Job, status int, arguments ...string) (report doctor.Report) {
	j.Helper()
	j.Must(json.Unmarshal([]byte(j.Run(append([]string{Hpclog(), "doctor", "--format", "json"}, arguments...)...).Exits(status).Stdout), &report))
	return report
}

func TestDoctorChecksTheSetup(t *testing.T) {
	NeedOpenCL(t)
	Need(t, "mpirun.openmpi", "mpirun.mpich")
	j := NewJob(t, "HPCLOG_TRACE=mem", "OMPI_COMM_WORLD_RANK=2", "OMPI_COMM_WORLD_SIZE=4")
	j.Once(j.Run(Hpclog(), "doctor", "--output", "logs/run.log").Quiet().Stdout,
		`trace +mem\n`, `output +\S+/logs/run.r2.log\n`, `mpirun -x HPCLOG_JOURNAL_DIR -x HPCLOG_TRACE\n`, `rank +2 of 4\n`, `folder +`+j.Journals+`, with room`,
		`drain +\S+/bin/hpclog-drain\n`, `CUDA: libcuda.so.1 `, `OpenCL ICD: libpocl\S+ loads\n(  .*\n)*  device +\w`, `version +Open MPI v\d`, `version +MPICH`)

	report := runDoctor(j.With("HPCLOG_TRAEC=x"), 1, "--ranks", "x", "--signals", "SEGF", "--drain", "/nowhere", "--output", "/dev/null/x", "--journal-dir", "/dev/null/y")
	j.Once(strings.Join(report.Problems, "\n"), `RANKS: "x"`, `"SEGF"`, "no drain", "cannot write /dev/null/x", "no journal in /dev/null/y", `did you mean HPCLOG_TRACE\?`)
}

func TestDoctorSurvivesBrokenDrivers(t *testing.T) {
	j := NewJob(t)
	makeBackend(j, `make libcrash.so '__attribute__((constructor)) void start() { *(int *)0 = 1; }'; head -c 5000 libbackend.so >libcut.so; rm libdrv.so.1
		make libcuda.so.1 'cuInit() { return 803; } cuDriverGetVersion(int *v) { *v = 12040; return 0; } cuDeviceGetCount() {} cuDeviceGet() {}
			cuDeviceGetName() {} cuGetErrorName(int code, char **name) { *name = "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"; }'`)
	j.Write("vendors/a.icd", j.Path("lib/libbackend.so")+"\n")
	j.Write("vendors/b.icd", "libcrash.so\n")
	j.Write("vendors/c.icd", "libm.so.6\r\n")
	j.Once(j.With("OCL_ICD_VENDORS=vendors", "LD_LIBRARY_PATH=lib").Run(Hpclog(), "doctor").Quiet().Stdout,
		`cuInit failed: CUDA_ERROR_SYSTEM_DRIVER_MISMATCH \(803\)`, "driver for CUDA 12.4", "needs libdrv.so.1: not found",
		"the process that loaded it was killed by SIGSEGV", `holds "libm.so.6\\r\\n"`, "it is no OpenCL driver")
	libraries := runDoctor(j, 1, "libm.so.6", "lib/libcut.so", "libabsent.so").Libraries
	if len(libraries) != 3 || !libraries[0].Loads || !strings.Contains(libraries[1].Problems[0], "cut short") || !libraries[2].Absent {
		t.Errorf("got %+v", libraries)
	}
	runDoctor(j, 0, "libm.so.6")
}
