//go:build linux

package install

import (
	"path/filepath"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestModuleFile(t *testing.T) {
	for tool, start := range map[string]string{"environment-modules": "init/bash", "lmod": "lmod/lmod/init/bash"} {
		t.Run(tool, func(t *testing.T) {
			Need(t, "python3", "bash")
			j := NewJob(t, "PATH=/usr/bin:/bin", "PMI_RANK=3")
			// A site may link to the file from its own folder.
			const script = `. "$1"; mkdir -p site/hpclog; ln -s "$2"/share/modulefiles/hpclog/* site/hpclog
				for folder in "$2/share/modulefiles" "$PWD/site"; do
					module use "$folder"; module load hpclog; command -v hpclog
					module unload hpclog; module unuse "$folder"; command -v hpclog
				done
				module use site; module load hpclog
				python3 "$4"; mkdir c; cd c; cc "$3" -lhpclog && ./a.out`
			r := j.Run("bash", "-c", script, "bash", filepath.Join(Conda(t, tool, tool), start), BuildFolder, Data("killed.c"), Data("killed.py"))
			j.Equal("the program after each load", []string{r.Stdout}, []string{Hpclog() + "\n" + Hpclog() + "\n"})
			j.Never(r.Stderr, "ERROR|Lmod")
			j.KeptAtKill("c/killed.3.hlog", "killed.c")
			j.KeptAtKill("killed.3.hlog", "killed.py")

			const site = `. "$1"; module use "$2/share/modulefiles"; shift 2; module load hpclog-site; "$@"; hpclog jobs; module unload hpclog-site; echo "<$LD_PRELOAD>"; "$@"`
			r = j.Run(append([]string{"bash", "-c", site, "bash", filepath.Join(Conda(t, tool, tool), start), BuildFolder}, j.AsRank("false")...)...)
			j.Once(r.Says("hpclog: The job failed").Stdout, ` failed +exit .* false\n<>\n$`)
			j.Never(r.Stderr, "ERROR|Lmod|ld.so")
		})
	}
}

// Neither Debian nor conda-forge has Spack, so this checks only that the recipe and the Makefile agree.
func TestSpackRecipeChoosesTheLayers(t *testing.T) {
	Need(t, "python3", "mpicc.mpich")
	j := NewJob(t)
	plan := func(variants ...string) string {
		recipe := filepath.Join(Repository, "packaging/spack/spack_repo/hpclog/packages/hpclog/package.py")
		const script = `repository=$1; shift; make -n -C "$repository" BUILD="$PWD/build" -o "$PWD/build/staged/lib/libhpclog.a" MAKE=: $(python3 "$@")`
		return j.Shell(script, append([]string{Repository, Data("spack_targets.py"), recipe, "/opt/spack"}, variants...)...).Quiet().Stdout
	}
	j.Never(plan(), `-o \S+/libhpclog-(mpi|opencl|cuda)`)
	j.Once(plan("+mpi", "+opencl"), `-o \S+/libhpclog-mpi-mpich`, `-o \S+/libhpclog-opencl`, `cp -R .* '/opt/spack'`)
}
