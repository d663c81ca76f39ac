//go:build linux && slow

package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// newcomer is a user who is not root, with an empty home and a git repository of the source in it.
func newcomer(t *testing.T) (j *Job, run func(script string, arguments ...string) Result) {
	Need(t, "git", "cmake", "pkg-config", "gfortran", "mpirun.openmpi", "setpriv")
	j = NewJob(t)
	home, err := os.MkdirTemp("", "hpclog-user")
	j.Must(err)
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", home).Run(); _ = os.RemoveAll(home) })
	Develop(t, "", "sh", "-ec", `mkdir "$0/origin" "$0/modules"; tar -c --exclude=./build --exclude-vcs . | tar -x -C "$0/origin"
		cp -R tests/testdata/user/. tests/testdata/killed.* "$0"; go mod download
		go list -m -f '{{.Path}}' all | cut -d/ -f1 | sort -u | (cd "$(go env GOMODCACHE)/cache/download"; xargs -I{} sh -c '! [ -e {} ] || cp -R {} "$0"' "$0/modules")
		cd "$0/origin"; git init -q -b main; git add -A; git -c user.name=test -c user.email=test@localhost commit -qm test`, home)
	j.Dir, j.Journals = home, filepath.Join(home, "journals")
	j.Env = append(slices.Clone(MPIs[0].Env), "PATH="+os.Getenv("PATH"), "HOME="+home, "TMPDIR="+home, "HPCLOG_JOURNAL_DIR="+j.Journals,
		"GOPROXY=file://"+home+"/modules", "GONOSUMDB=*", "GOSUMDB=off", "GOCACHE="+sharedGoCache(j))
	var drop []string
	if os.Getuid() == 0 {
		Develop(t, "", "chown", "-R", "65534:65534", home)
		drop = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}
	}
	return j, func(script string, arguments ...string) Result {
		t.Helper()
		words := slices.Concat(drop, []string{"sh", "-ec", script, "sh"}, arguments)
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir, cmd.Env = home, j.Env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, Clip(string(out)))
		}
		return Result{Job: j, Stdout: string(out)}
	}
}

// sharedGoCache spares each newcomer but the first the compiling of Go's library and of our dependencies.
func sharedGoCache(j *Job) string {
	folder := Built("gocache")
	j.Must(os.MkdirAll(folder, 0o777))
	j.Must(os.Chmod(folder, 0o777))
	j.Must(os.Chmod(BuildFolder, 0o755))
	return folder
}

func TestSlowUsersBuildAgainstAnInstallation(t *testing.T) {
	for how, script := range map[string]string{
		"archive": `make -s -j2 -C origin dist; mv origin/build/*.tar.gz .; rm -rf origin; ./build ./*.tar.gz`,
		"git_url": `./build "file://$PWD/origin"`,
	} {
		t.Run(how, func(t *testing.T) {
			j, run := newcomer(t)
			run(script)
			for program, channel := range map[string]string{"stencil": "solver", "newton": "newton", "mesh": "mesh", "solver": "solver"} {
				for rank := range 4 {
					if log := j.ReadLog(fmt.Sprintf("logs/%s.%d.log", program, rank)); len(log.OfRank(rank).On(channel)) == 0 || log[len(log)-1].Message != "end" {
						t.Errorf("rank %d of %s logged %q", rank, program, Clip(strings.Join(log.Messages(), "|")))
					}
				}
			}
			for _, language := range []string{"c", "cpp", "F90", "py"} {
				j.KeptAtKill(language+"/killed.3.hlog", "killed."+language)
			}
			j.Once(j.Read("missing.txt"), "MPI is not logged.*make", "OpenCL is not logged.*make", "CUDA is not logged.*make", "OpenMP is not logged.*make")
		})
	}
}

func TestSlowREADMEWorksAsWritten(t *testing.T) {
	j, run := newcomer(t)
	readme := blocks(t, "README.md", "sh")
	j.Write("app.c", blocks(t, "README.md", "c")[0])
	out := run("cd origin; cp ../app.c .\n" + strings.ReplaceAll(strings.Join(readme[:4], "set +e\n"), "make test", "make -n test") + "test -s report.html").Stdout
	j.Once(out, "The logs are in ", `1\. Deadlock: ranks 1-3 wait for each other`, "Wrote report.html", `\[r0-3\]\[info\] \[ app.c:\d+ \] step 2 residual 0.25`)
}

func TestSlowSlurmScriptOfTheManual(t *testing.T) {
	Need(t, "slurmctld", "slurmd", "sbatch", "munged")
	m := MPIs[1]
	j := NewJob(t, append(slices.Clone(m.Env), "TMPDIR="+ShortFolder(t), "SLURM_MPI_TYPE=pmi2", "SLURM_KILL_BAD_EXIT=1")...)
	j.Write("job.sh", blocks(t, "docs/mpi.md", "sh")[0])
	j.Cluster("slurm", "sbatch", "--wait", "--output", "job.out", "job.sh", m.Compile(j, Data("mpi_bugs.c")), "segfault").Exits(1)
	j.Once(j.Read("job.out"), `1\. Rank 2 on node crashed at mpi_bugs.c`)
}

func TestSlowBuildWithoutAnySDK(t *testing.T) {
	j := NewJob(t, "PATH="+os.Getenv("PATH"), "HPCLOG_TRACE=test")
	// Empty folders hide the headers and compilers.
	Develop(t, "", "unshare", "-Urm", "sh", "-ec", `for folder in /usr/include/CL /usr/lib/llvm-* /usr/lib/*/openmpi /usr/include/*/mpich; do mount -t tmpfs none "$folder"; done
		make install BUILD="$0/build" PREFIX="$0/prefix" CUDA_HOME=; rm -r "$0/build"`, j.Dir)
	j.Never(j.Run("ls", "prefix/lib").Quiet().Stdout, "mpi|opencl|cuda|omp")
	j.Once(j.Shell(`cc -Iprefix/include "$1" prefix/lib/libhpclog.a -pthread && ./a.out`, Data("header.c")).Quiet().Stdout, "info text")
}
