package sys

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// PlantedLink returns a symbolic link on the way to an absolute path that another user
// may have put there to mislead us, or "". That is any link of theirs for the file itself. A link
// to a folder counts only where everybody may write: projects share folders through links.
func PlantedLink(path string) string {
	const mostLinks = 40 // as in Linux
	folder, rest := "/", strings.Split(filepath.ToSlash(path), "/")
	for links := 0; len(rest) > 0 && links < mostLinks; {
		next := filepath.Join(folder, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return ""
		}
		if info.Mode().Type() != fs.ModeSymlink {
			folder = next
			continue
		}
		if around, err := os.Stat(folder); isUntrusted(info) && (len(rest) == 0 || err != nil || around.Mode()&0o002 != 0) {
			return next
		}
		target, _ := os.Readlink(next)
		if filepath.IsAbs(target) {
			folder = "/"
		}
		rest, links = append(strings.Split(filepath.ToSlash(target), "/"), rest...), links+1
	}
	return ""
}

// isUntrusted reports whether a file is neither the caller's nor root's.
func isUntrusted(info fs.FileInfo) bool {
	user, _ := Owner(info)
	return user != os.Geteuid() && user != 0
}

// OpenUnlessPlanted is os.OpenFile, but follows only a link of the caller's or root's.
func OpenUnlessPlanted(path string, flags int, mode fs.FileMode) (*os.File, error) {
	absolute, _ := filepath.Abs(path)
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSymlink || PlantedLink(absolute) != "" {
		flags |= NoFollow // also for a link that appears just now
	}
	return os.OpenFile(path, flags, mode)
}
