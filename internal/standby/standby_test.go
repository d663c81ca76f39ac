//go:build linux

package standby

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

func TestMain(m *testing.M) {
	if Journal != "" {
		fmt.Print("woke up for ", Journal)
		return
	}
	os.Exit(m.Run())
}

func TestCopyWakesUpOnlyForAJournalThatIsLeft(t *testing.T) {
	journal := t.TempDir()
	for _, c := range []struct{ name, journal, lifeline, want string }{
		{"the program dies", journal, "", "woke up for " + journal},
		{"it is dismissed", journal, "\x00\x00\x00\x00", ""},
		{"the journal is gone", journal + "/absent", "", ""},
	} {
		reader, writer, _ := os.Pipe()
		_, _ = writer.WriteString(c.lifeline)
		_ = writer.Close()
		sleeper := exec.Command(os.Args[0], "-test.run=^$")
		sleeper.Env, sleeper.ExtraFiles = append(os.Environ(), Variable+"="+c.journal), []*os.File{reader}
		if got, err := sleeper.Output(); string(got) != c.want || err != nil {
			t.Errorf("%s: %q (%v)", c.name, got, err)
		}
	}
}
