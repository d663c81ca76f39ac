package read

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

func TestGroupsAreMergedOneAfterTheOther(t *testing.T) {
	folder := t.TempDir()
	for rank, name := range []string{"b0", "a1", "b2", "a3"} {
		var text []byte
		for second := range 2 {
			text = fmt.Appendf(text, "[solver][2027-01-15T08:00:0%d.000000Z][r%d t1][info] [ a.c:1 ] step\n", second, rank)
		}
		if err := os.WriteFile(filepath.Join(folder, name+".log"), text, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, want := range [][]int{{1, 3, 1, 3, 0, 2, 0, 2}, {1, 3, 1}} {
		var ranks []int
		Open([]string{folder}, Options{}).MergeGroups(t.Context(), func(path string) string { return filepath.Base(path)[:1] }, func(e *logfile.Entry) bool {
			ranks = append(ranks, e.Rank)
			return len(ranks) < len(want)
		})
		if !slices.Equal(ranks, want) {
			t.Errorf("the ranks come as %v, want %v", ranks, want)
		}
	}
}
