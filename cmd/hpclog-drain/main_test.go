//go:build linux

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Getenv("RUN_MAIN") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestDrainWithoutAJournalSaysHowItIsUsed(t *testing.T) {
	t.Setenv("RUN_MAIN", "1")
	if out, err := exec.Command(os.Args[0]).CombinedOutput(); err == nil || !strings.Contains(string(out), "JOURNAL") {
		t.Errorf("%v: %s", err, out)
	}
}
