package sink

import (
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// Libraries for rotation open files by name. So they follow another user's link, and the umask changes the mode.

const backupTimeLayout = "2006-01-02T15-04-05.000"

var backupName = regexp.MustCompile(`^(.*)-(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3})(\.[^.]*)?$`)

// ParseBackupName returns the file that name was rotated from, and when. Any
// ".gz" must be taken off first.
func ParseBackupName(name string) (original string, rotated time.Time, ok bool) {
	parts := backupName.FindStringSubmatch(name)
	if parts == nil {
		return name, time.Time{}, false
	}
	rotated, err := time.Parse(backupTimeLayout, parts[2])
	return parts[1] + parts[3], rotated, err == nil
}

func backupPath(path string, rotated time.Time) string {
	return settings.WithSuffix(path, "-"+rotated.UTC().Format(backupTimeLayout))
}

// createLike makes a new file with the owner, group and mode of another, or else one that is no more open.
func createLike(path string, model fs.FileInfo) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	user, group := sys.Owner(model)
	mode := model.Mode().Perm()
	if file.Chown(user, int(group)) != nil && file.Chown(-1, int(group)) != nil {
		mode &^= ^mode & 0o007 << 3 // its group is another, and gets what everybody gets
	}
	_ = file.Chmod(mode) // it fails where files have no modes
	return file, nil
}

// tidyBackups deletes and compresses the files that were rotated from path, as spec says.
func tidyBackups(path string, spec *settings.Output) (problems error) {
	entries, _ := os.ReadDir(filepath.Dir(path))
	var times []time.Time
	for _, entry := range entries {
		if original, rotated, ok := ParseBackupName(strings.TrimSuffix(entry.Name(), ".gz")); ok && original == filepath.Base(path) && entry.Type().IsRegular() {
			times = append(times, rotated)
		}
	}
	slices.SortFunc(times, func(a, b time.Time) int { return b.Compare(a) })
	for newer, rotated := range slices.Compact(times) {
		backup := backupPath(path, rotated)
		if spec.MaxFiles > 0 && newer >= spec.MaxFiles || spec.MaxAgeDays > 0 && time.Since(rotated) > time.Duration(spec.MaxAgeDays)*24*time.Hour {
			_, _ = os.Remove(backup), os.Remove(backup+".gz")
		} else if spec.GzipsBackups() && exists(backup) {
			problems = errors.Join(problems, compress(backup))
		}
	}
	return problems
}

// compress removes the file only once its copy is whole.
func compress(path string) error {
	plain, err := os.OpenFile(path, os.O_RDONLY|sys.NoFollow, 0)
	if err != nil {
		return err
	}
	defer plain.Close()
	info, err := plain.Stat()
	if err != nil {
		return err
	}
	_ = os.Remove(path + ".gz") // a drain may have died while it wrote that
	packed, err := createLike(path+".gz", info)
	if err != nil {
		return err
	}
	zipper := gzip.NewWriter(packed)
	_, err = io.Copy(zipper, plain)
	if err = errors.Join(err, zipper.Close(), packed.Close()); err != nil {
		return errors.Join(err, os.Remove(packed.Name()))
	}
	return os.Remove(path)
}
