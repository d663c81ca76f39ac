package reader_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hpclog/hpclog/sinks/reader"
)

func TestFollowYieldsWhatIsWrittenLater(t *testing.T) {
	folder := t.TempDir()
	write := func(name string) {
		line := "[solver][2026-12-25T16:32:21.123456Z][r0 t7][info] [ app.c:9 ] " + name + "\n"
		if err := os.WriteFile(filepath.Join(folder, name+".log"), []byte(line), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	write("first")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	var got []string
	for r, err := range reader.Follow(ctx, folder) {
		if got = append(got, r.Message); err != nil || len(got) == 2 {
			break
		}
		write("second")
	}
	if !slices.Equal(got, []string{"first", "second"}) {
		t.Errorf("got %q", got)
	}
}
