//go:build linux

package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	j := NewJob(t)
	j.Write("mpi/layer/wrappers.inc", "")
	j.Write("internal/journal/device/layout.go", "")
	j.Shell(`mkdir -p gpu/internal/protocol && cp "$1"/gpu/internal/protocol/*.h gpu/internal/protocol`, Repository).Quiet()
	Develop(t, "CGO_ENABLED=0", "go", "run", "-trimpath", "./gpu/internal/codes/gen", j.Dir)
	Develop(t, "CGO_ENABLED=0", "go", "run", "-trimpath", "./cgoexport/internal/gen", j.Dir)
	Develop(t, "CGO_ENABLED=0", "go", "run", "-trimpath", "./mpi/internal/gen", j.Path("mpi/layer/wrappers.inc"))
	for name := range strings.FieldsSeq(j.Run("find", ".", "-type", "f").Quiet().Stdout) {
		if stored, _ := os.ReadFile(filepath.Join(Repository, name)); string(stored) != j.Read(name) {
			t.Errorf("%s is stale: run go generate ./...", name)
		}
	}
}

func TestGoProgramsAndTheDrainAreStatic(t *testing.T) {
	j := NewJob(t)
	Develop(t, "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", j.Path("program"), "./examples/go-solver")
	j.Times(2, j.Run("readelf", "-d", "program", Built("bin", "hpclog-drain")).Stdout, "no dynamic section")
}
