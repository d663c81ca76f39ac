package command

import (
	"runtime/debug"
	"strings"

	"github.com/hpclog/hpclog/internal/settings"
)

// sourceSum is a hash of the source files, which the Makefile sets.
var sourceSum string

// version returns the release, and what tells this build from others of that release.
func version() string {
	parts := []string{settings.Release}
	// Go's version of the module has the commit's time and name, or its tag.
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		parts = append(parts, "module "+info.Main.Version)
	}
	if sourceSum != "" {
		parts = append(parts, "source "+sourceSum)
	}
	return strings.Join(parts, ", ")
}
