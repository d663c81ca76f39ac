//go:build linux

package symbols

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// build makes a library with one function, and returns the function's address.
func build(t *testing.T, path, function string) uint64 {
	t.Helper()
	source := filepath.Join(t.TempDir(), "a.c")
	if err := os.WriteFile(source, []byte("void "+function+"(void) {}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("cc", "-g", "-shared", "-o", path, source).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	all, _ := file.Symbols()
	for _, symbol := range all {
		if symbol.Name == function {
			return symbol.Value
		}
	}
	return 0
}

func TestProcessesShareAModuleButNotAnotherBuildOfIt(t *testing.T) {
	var cache Cache
	path := filepath.Join(t.TempDir(), "lib.so")
	lookUp := func(address uint64, began time.Time, patience time.Duration) Frame {
		r := Resolver{Cache: &cache, Mapped: began, Deadline: time.Now().Add(patience)}
		return r.FramesIn(path, address)[0]
	}
	address := build(t, path, "first")
	began := time.Now()
	if hurried, patient := lookUp(address, began, 0), lookUp(address, time.Now(), time.Minute); hurried.Function != "first" || hurried.Line != 0 || patient.Line != 1 {
		t.Errorf("without time it finds %v, and with time %v", hurried, patient)
	}
	cache.closeModules()
	if again := lookUp(address, time.Now(), time.Minute); again.Line != 1 || len(cache.modules[path]) != 1 || cache.modules[path][0].opened {
		t.Errorf("for a third process it reads the file again, and finds %v", again)
	}

	address = build(t, path, "second")
	if old, fresh := lookUp(address, began, time.Minute), lookUp(address, time.Now(), time.Minute); old.Function != "" || fresh.Function != "second" {
		t.Errorf("after a new build, an old process gets %v and a new one %v", old, fresh)
	}
}
