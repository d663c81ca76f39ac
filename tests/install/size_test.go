//go:build linux

package install

import (
	"debug/elf"
	"os"
	"regexp"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// Package log has to import the agent, for ServeDrain. So no import rule can keep that out of a program: only the linker does.
var agentsOnly = regexp.MustCompile(`^(debug/(dwarf|elf)\.\(\*(Data|File)\)|github\.com/(go-delve/.*\.\(|ianlancetaylor/demangle\.\(|` +
	`hpclog/hpclog/internal/(judge\.Judge|job\.\(|job/store\.\(|agent\.Serve|watch/stacks\.Take|watch/usage\.\(|elf/elfdeps\.\(\*walk)))`)

func TestGoProgramLinksOnlyWhatItsOwnDrainNeeds(t *testing.T) {
	const mostTimesZap = 1.9
	j := NewJob(t)
	size := func(path string) float64 {
		info, err := os.Stat(path)
		j.Must(err)
		return float64(info.Size())
	}
	program := GoBuild(t, "examples/go-solver")
	if ours, zaps := size(program), size(GoBuild(t, "tests/testdata/zapprogram")); ours > mostTimesZap*zaps {
		t.Errorf("a small program has %.0f bytes, %.2f times as many as with zap", ours, ours/zaps)
	}
	for path, wanted := range map[string]bool{program: false, GoBuild(t, "cmd/hpclog-drain"): true} {
		file, err := elf.Open(path)
		j.Must(err)
		symbols, err := file.Symbols()
		j.Must(err)
		j.Must(file.Close())
		var found string
		for _, symbol := range symbols {
			if found == "" && agentsOnly.MatchString(symbol.Name) {
				found = symbol.Name
			}
		}
		if (found != "") != wanted {
			t.Errorf("of the agent's code, %s has %q; go build -ldflags=-dumpdep shows what reaches it", path, found)
		}
	}
}
