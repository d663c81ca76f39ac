package stacks

import (
	"slices"
	"testing"
)

// Each table has two steps at line 10, one at line 11, and then one at line 8.
func TestEachFormatGivesTheLines(t *testing.T) {
	for name, lineAt := range map[string]func(step int) int{
		"3.8":  func(step int) int { return lineByStarts([]byte{4, 1, 2, 0xfd}, 10, 2*step) },
		"3.10": func(step int) int { return lineByRanges([]byte{4, 0, 2, 1, 2, 0xfd}, 10, 2*step) },
		"3.11": func(step int) int {
			return lineByLocations([]byte{0x81, 5, 0x80 | 11<<3, 4, 9, 0x80 | 13<<3, 7}, 10, step)
		},
	} {
		if got := []int{lineAt(0), lineAt(1), lineAt(2), lineAt(3)}; !slices.Equal(got, []int{10, 10, 11, 8}) {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestLongJumpTakesSeveralBytes(t *testing.T) {
	if got := lineByLocations([]byte{0x80 | 14<<3, 64 | 8, 3}, 10, 0); got != 110 {
		t.Error(got)
	}
}
