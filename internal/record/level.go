package record

import (
	"fmt"
	"slices"
	"strings"
)

var levelNames = [...]string{"trace", "debug", "info", "warn", "error", "fatal"}

// String returns the level's name in lower case.
func (l Level) String() string { return levelNames[min(l, Fatal)] }

// ParseLevel reads a level's name in any letter case.
func ParseLevel(name string) (Level, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	if lower == "warning" {
		return Warn, nil
	}
	if i := slices.Index(levelNames[:], lower); i >= 0 {
		return Level(i), nil
	}
	return 0, fmt.Errorf("unknown level %q (choose trace, debug, info, warn, error or fatal)", name)
}
