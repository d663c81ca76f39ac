//go:build linux

package usage

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/elf/elfdeps"
	"github.com/hpclog/hpclog/internal/settings"
)

// describeLibraries returns the value of record.LibrariesKey. It retraces the loader's search on the files,
// since what a process has mapped depends on the moment of the look, and a short program is gone before any.
func describeLibraries(origin *settings.Origin) string {
	const mostLibraries = 200
	if origin.Program == "" {
		return ""
	}
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(origin.Dir, path)
	}
	process := elfdeps.Process{Executable: absolute(origin.Program), LibraryPath: origin.LibraryPath, Dir: origin.Dir}
	found := process.Diagnose(process.Executable, false).Dependencies
	lines := []string{"program=" + describeFile(process.Executable)}
	for _, name := range slices.Sorted(maps.Keys(found))[:min(len(found), mostLibraries)] {
		lines = append(lines, name+"="+describeFile(absolute(found[name])))
	}
	return origin.Secrets.Hide(strings.Join(lines, "\n"))
}

// describeFile follows links, whose targets have the versions. Size and time show a file that was replaced.
func describeFile(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	info, err := os.Stat(target)
	if err != nil {
		return path
	}
	return fmt.Sprintf("%s (%d bytes, %s)", target, info.Size(), info.ModTime().UTC().Format(time.RFC3339))
}
