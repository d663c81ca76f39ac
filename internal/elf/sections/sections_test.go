//go:build linux

package sections

import (
	"debug/elf"
	"os"
	"path/filepath"
	"testing"
)

func TestOffsetAgreesWithTheStandardLibrary(t *testing.T) {
	for _, path := range []string{"/proc/self/exe", "/bin/sh"} {
		file, err := elf.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, section := range file.Sections[1:] {
			if offset, found := Offset(path, section.Name); !found || offset != section.Offset {
				t.Errorf("%s of %s is at %d, not at %d (%v)", section.Name, path, section.Offset, offset, found)
			}
		}
		_ = file.Close()
	}
}

func TestWhatIsMissingOrCutIsNotFound(t *testing.T) {
	whole, err := os.ReadFile("/bin/sh")
	if err != nil {
		t.Fatal(err)
	}
	if _, found := Offset("/bin/sh", ".tex"); found {
		t.Error("the start of a name is taken for the name")
	}
	path := filepath.Join(t.TempDir(), "cut")
	for _, size := range []int{0, 10, 64, len(whole) / 2} {
		if err := os.WriteFile(path, whole[:size], 0o600); err != nil {
			t.Fatal(err)
		}
		if _, found := Offset(path, ".text"); found {
			t.Errorf("found in the first %d bytes", size)
		}
	}
}
