package read

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/sink"
)

// folder is what a directory held when look last listed it.
type folder struct {
	path string
	// whole is set if all logs in the folder are wanted, and not just those named by the user.
	whole      bool
	unlisted   bool // listing the folder has failed, and the error has been reported
	chains     map[string]*chain
	outputs    map[string]*outputFiles // by the name of the current file
	subfolders []string
	modified   time.Time
}

// outputFiles are the files of one output.
type outputFiles struct {
	backups []string // oldest first, without ".gz"
	// current is the file that follows the last of the backups, or nil.
	current fs.FileInfo
	// unsettled is set if the output was rotated between the two listings of look, so current is not known.
	unsettled bool
}

// splitName returns the name of the output's current file and, if name is a backup, name without ".gz".
func splitName(name string) (current, backup string) {
	plain := strings.TrimSuffix(name, ".gz")
	if current, _, isBackup := sink.ParseBackupName(plain); isBackup {
		return current, plain
	}
	return name, ""
}

// look lists the folder twice. A single listing can miss a file that is being
// renamed and yet show a later one, which would leave a gap in the records.
func (f *folder) look() error {
	f.modified = modified(f.path)
	first, err := os.ReadDir(f.path)
	f.outputs, f.subfolders = map[string]*outputFiles{}, nil
	for name := range f.chains {
		f.outputs[name] = new(outputFiles)
	}
	for _, entry := range first {
		name, backup := splitName(entry.Name())
		switch hidden := strings.HasPrefix(name, "."); {
		case entry.IsDir():
			if f.whole && !hidden {
				f.subfolders = append(f.subfolders, filepath.Join(f.path, entry.Name()))
			}
			continue
		case f.outputs[name] == nil && f.whole && !hidden:
			f.outputs[name] = new(outputFiles)
		}
		if files := f.outputs[name]; files != nil && backup != "" {
			files.backups = append(files.backups, backup)
		}
	}
	for name, files := range f.outputs {
		slices.Sort(files.backups)
		if info, err := os.Stat(filepath.Join(f.path, name)); err == nil && info.Mode().IsRegular() {
			files.current = info
		}
	}
	second, _ := os.ReadDir(f.path)
	for _, entry := range second {
		name, backup := splitName(entry.Name())
		if files := f.outputs[name]; files != nil && backup != "" && !entry.IsDir() {
			files.confirm(backup)
		}
	}
	return err
}

func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// hasChanged reports whether a file was made, renamed or deleted since look began.
func (f *folder) hasChanged() bool { return !modified(f.path).Equal(f.modified) }

func (o *outputFiles) confirm(backup string) {
	switch at, known := slices.BinarySearch(o.backups, backup); {
	case known:
	case at == len(o.backups):
		o.current, o.unsettled = nil, true
	default:
		o.backups = slices.Insert(o.backups, at, backup)
	}
}

// newNames returns the outputs that have no chain yet.
func (f *folder) newNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.outputs)), func(name string) bool { return f.chains[name] != nil })
}
