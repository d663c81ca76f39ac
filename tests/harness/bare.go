//go:build linux

package harness

import (
	"regexp"
	"strings"
)

var (
	ownRecord = regexp.MustCompile(`(?m)^(\[\w+\]\[\d{4}-|hpclog run: ).*\n(\t.*\n)*`)
	// changing matches addresses, process ids, MPICH's codes, which count errors, and a stray byte of Open MPI 5's.
	changing = regexp.MustCompile(`0x[0-9a-f]+|\(nil\)|Abort\(\d+\)| \(rank \d+ in comm \d+\)|\[[\w.-]+:\d+\]|process \[\d+|\x00`)
)

// OwnWords returns what the program itself has written, without what differs from run to run.
func OwnWords(stream string) string {
	return strings.TrimSpace(changing.ReplaceAllString(ownRecord.ReplaceAllString(stream, ""), ""))
}

// SameAs wants the same end and output from a program that ran bare and under hpclog run.
func (j *Job) SameAs(bare, wrapped Result, what []string) {
	j.Helper()
	if wrapped.Status != bare.Status || OwnWords(wrapped.Stdout) != OwnWords(bare.Stdout) || OwnWords(wrapped.Stderr) != OwnWords(bare.Stderr) {
		j.Errorf("%v: wait status %#x, and bare %#x\nstdout:\n%s\nbare:\n%s\nstderr:\n%s\nbare:\n%s", what, wrapped.Status, bare.Status,
			Clip(wrapped.Stdout), Clip(bare.Stdout), Clip(wrapped.Stderr), Clip(bare.Stderr))
	}
}
