package failure

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"testing"

	"github.com/hpclog/hpclog/log"
)

//go:noinline
func check() (string, int) { return Log("opencl", "clFinish", "CL_OUT_OF_RESOURCES", -5) }

func TestFailureHasThePlaceThatCalledCheck(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.log")
	t.Setenv("HPCLOG_OUTPUT", path)
	if err := log.Start(); err != nil {
		t.Fatal(err)
	}
	file, line := check()
	_, here, below, _ := runtime.Caller(0)
	log.Close()
	text, _ := os.ReadFile(path)
	want := `\[error\] \[ failure_test.go:` + strconv.Itoa(line) + ` \] clFinish failed: CL_OUT_OF_RESOURCES\tcall=clFinish error=CL_OUT_OF_RESOURCES code=-5`
	if file != here || line != below-1 || !regexp.MustCompile(want).Match(text) {
		t.Errorf("at %s:%d it logged:\n%s", file, line, text)
	}
}
