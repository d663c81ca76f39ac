package read

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

const (
	currentName = "run.log"
	backupName  = "run-2026-01-01T00-00-00.000.log"
)

func numbered(from, to int) (text []byte) {
	for n := from; n < to; n++ {
		text = fmt.Appendf(text, "[a][2026-01-01T00:00:00.%06dZ][r0 t1][info] [ a.c:1 ] %d\n", n, n)
	}
	return text
}

func write(t *testing.T, dir, name string, content []byte) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
		t.Fatal(err)
	}
}

// followWithoutDescriptors wants the records up to total. It calls rotate once, when it has nothing to read.
func followWithoutDescriptors(t *testing.T, dir string, total int, rotate func()) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	rotated, count := false, 0
	s := Open([]string{dir}, Options{Follow: true, Problem: func(err error, _ bool) { t.Error(err); cancel() }, Idle: func() {
		if !rotated {
			rotated = true
			rotate()
		}
	}})
	s.spareDescriptors = 0
	s.Merge(ctx, func(e *logfile.Entry) bool {
		if got := e.Event().Message(); got != fmt.Sprint(count) {
			t.Fatalf("record %d reads %q", count, got)
		}
		count++
		return count < total
	})
	if count != total {
		t.Errorf("%d of %d records", count, total)
	}
}

func TestFollowerTellsAnEmptyFileFromALaterOneWithItsInode(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, currentName, nil)
	followWithoutDescriptors(t, dir, 20, func() {
		write(t, dir, backupName, numbered(0, 10))
		write(t, dir, currentName, numbered(10, 20))
	})
}

func TestFollowerOutlastsTheCompressionOfTheBackupThatItSeeksIn(t *testing.T) {
	const seen = 200_000
	dir := t.TempDir()
	write(t, dir, currentName, numbered(0, seen))
	followWithoutDescriptors(t, dir, seen+20, func() {
		whole := numbered(0, seen+10)
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(whole)
		_ = packer.Close()
		write(t, dir, backupName, whole)
		write(t, dir, backupName+".gz", packed.Bytes())
		write(t, dir, currentName, numbered(seen+10, seen+20))
		// The follower then needs several milliseconds to find its place in the plain backup.
		time.AfterFunc(pollEvery+3*time.Millisecond, func() { _ = os.Remove(filepath.Join(dir, backupName)) })
	})
}
