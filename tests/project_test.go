//go:build linux

package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// develop runs a command in the repository, with the developer's environment.
func develop(t *testing.T, env string, words ...string) {
	t.Helper()
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = repository, append(os.Environ(), strings.Fields(env)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s %v: %v\n%s", env, words, err, clip(string(out)))
	}
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	j := newJob(t)
	j.write("mpi/layer/wrappers.inc", "")
	develop(t, "", "go", "run", "./gpu/internal/codes/gen", j.dir)
	develop(t, "", "go", "run", "./cgoexport/internal/gen", j.dir)
	develop(t, "", "go", "run", "./mpi/internal/gen", j.path("mpi/layer/wrappers.inc"))
	for name := range strings.FieldsSeq(j.run("find", ".", "-type", "f").quiet().stdout) {
		if stored, _ := os.ReadFile(filepath.Join(repository, name)); string(stored) != j.read(name) {
			t.Errorf("%s is stale: run go generate ./...", name)
		}
	}
}

func TestGoProgramsAndTheDrainAreStatic(t *testing.T) {
	j := newJob(t)
	develop(t, "CGO_ENABLED=0", "go", "build", "-o", j.path("program"), "./examples/go-solver")
	j.times(2, j.run("readelf", "-d", "program", built("bin", "hpclog-drain")).stdout, "no dynamic section")
}

// Each layer may import only those after it.
func TestImportsRunOneWay(t *testing.T) {
	layers := [][]string{{"cmd"}, {"channels", "gpu", "mpi", "cgoexport"}, {"log"}, {"internal/drain"}, {"sinks", "internal/journal"}}
	layerOf := func(path string) int {
		return slices.IndexFunc(layers, func(roots []string) bool {
			return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(path+"/", "github.com/hpclog/hpclog/"+root+"/") })
		})
	}
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")
	list.Dir = repository
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		lean := strings.HasSuffix(paths[0], "/log") || strings.HasSuffix(paths[0], "/hpclog-drain")
		for _, imported := range paths[1:] {
			if at := layerOf(imported); at >= 0 && at < layerOf(paths[0]) || lean && (strings.Contains(imported, "opentelemetry") || strings.Contains(imported, "purego")) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}
