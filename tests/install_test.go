//go:build linux && slow

package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// newcomer is a user who is not root, with an empty home and a git repository of the source in it.
func newcomer(t *testing.T) (j *job, run func(script string, arguments ...string) result) {
	need(t, "git", "cmake", "pkg-config", "gfortran", "mpirun.openmpi", "setpriv")
	j = newJob(t)
	home, err := os.MkdirTemp("", "hpclog-user")
	j.must(err)
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", home).Run(); _ = os.RemoveAll(home) })
	develop(t, "", "sh", "-ec", `mkdir "$0/origin" "$0/modules"; tar -c --exclude=./build --exclude-vcs . | tar -x -C "$0/origin"
		cp -R tests/testdata/user/. "$0"; go mod download
		go list -m -f '{{.Path}}' all | cut -d/ -f1 | sort -u | (cd "$(go env GOMODCACHE)/cache/download"; xargs -I{} sh -c '! [ -e {} ] || cp -R {} "$0"' "$0/modules")
		cd "$0/origin"; git init -q -b main; git add -A; git -c user.name=test -c user.email=test@localhost commit -qm test`, home)
	j.dir, j.journals = home, filepath.Join(home, "journals")
	j.env = append(slices.Clone(mpis[0].env), "PATH="+os.Getenv("PATH"), "HOME="+home, "TMPDIR="+home, "HPCLOG_JOURNAL_DIR="+j.journals,
		"GOPROXY=file://"+home+"/modules", "GONOSUMDB=*", "GOSUMDB=off")
	var drop []string
	if os.Getuid() == 0 {
		develop(t, "", "chown", "-R", "65534:65534", home)
		drop = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}
	}
	return j, func(script string, arguments ...string) result {
		t.Helper()
		words := slices.Concat(drop, []string{"sh", "-ec", script, "sh"}, arguments)
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir, cmd.Env = home, j.env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, clip(string(out)))
		}
		return result{job: j, stdout: string(out)}
	}
}

func TestSlowUsersBuildAgainstAnInstallation(t *testing.T) {
	for how, script := range map[string]string{
		"archive": `make -s -j2 -C origin dist; mv origin/build/*.tar.gz .; rm -rf origin; ./build ./*.tar.gz`,
		"git_url": `./build "file://$PWD/origin"`,
	} {
		t.Run(how, func(t *testing.T) {
			j, run := newcomer(t)
			run(script)
			for program, channel := range map[string]string{"stencil": "solver", "newton": "newton", "solver": "solver"} {
				for rank := range 4 {
					if log := j.log(fmt.Sprintf("logs/%s.%d.log", program, rank)); len(log.ofRank(rank).on(channel)) == 0 || log[len(log)-1].Message != "end" {
						t.Errorf("rank %d of %s logged %q", rank, program, clip(strings.Join(log.messages(), "|")))
					}
				}
			}
			j.once(j.read("missing.txt"), "MPI is not logged.*make", "OpenCL is not logged.*make", "CUDA is not logged.*make", "OpenMP is not logged.*make")
		})
	}
}

func TestSlowREADMEWorksAsWritten(t *testing.T) {
	j, run := newcomer(t)
	readme := blocks(t, "README.md", "sh")
	j.write("app.c", blocks(t, "README.md", "c")[0])
	out := run("cd origin; cp ../app.c .\n" + strings.ReplaceAll(strings.Join(readme[:3], "set +e\n"), "make test", "make -n test") + "test -s report.html").stdout
	j.once(out, `1\. Deadlock: ranks 1-3 wait for each other`, "Wrote report.html", `\[r0-3\]\[info\] \[ app.c:\d+ \] step 2 residual 0.25`)
}

func TestSlowSlurmScriptOfTheManual(t *testing.T) {
	need(t, "slurmctld", "slurmd", "sbatch", "munged")
	m := mpis[1]
	j := newJob(t, append(slices.Clone(m.env), "TMPDIR="+shortFolder(t), "SLURM_MPI_TYPE=pmi2", "SLURM_KILL_BAD_EXIT=1")...)
	j.write("job.sh", blocks(t, "docs/mpi.md", "sh")[0])
	j.cluster("slurm", "sbatch", "--wait", "--output", "job.out", "job.sh", m.compile(j, data("mpi_bugs.c")), "segfault").exits(1)
	j.once(j.read("job.out"), `1\. Rank 2 on node crashed at mpi_bugs.c`)
}

func TestSlowBuildWithoutAnySDK(t *testing.T) {
	j := newJob(t, "PATH="+os.Getenv("PATH"), "HPCLOG_TRACE=test")
	// Empty folders hide the headers and compilers.
	develop(t, "", "unshare", "-Urm", "sh", "-ec", `for folder in /usr/include/CL /usr/lib/llvm-* /usr/lib/*/openmpi /usr/include/*/mpich; do mount -t tmpfs none "$folder"; done
		make install BUILD="$0/build" PREFIX="$0/prefix" CUDA_HOME=; rm -r "$0/build"`, j.dir)
	j.never(j.run("ls", "prefix/lib").quiet().stdout, "mpi|opencl|cuda|omp")
	j.once(j.shell(`cc -Iprefix/include "$1" prefix/lib/libhpclog.a -pthread && ./a.out`, data("header.c")).quiet().stdout, "info text")
}
