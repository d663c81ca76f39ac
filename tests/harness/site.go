//go:build linux

package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// UnderSwitch returns the job with what hpclog site env exports, and with these lines as the site's settings. The logs are in site/.
func (j *Job) UnderSwitch(settings ...string) *Job {
	j.Helper()
	j.Write("site.conf", strings.Join(append(settings, "folder = "+j.Path("site")), "\n"))
	j.Must(os.MkdirAll(j.Path("site"), 0o777))
	j.Must(os.Chmod(j.Path("site"), 0o777|os.ModeSticky))
	j = j.With("HPCLOG_SITE_FILE=" + j.Path("site.conf"))
	return j.With(strings.Fields(j.RunBeside("sh", "-ec", `eval "$(hpclog site env)"; env | grep ^LD_PRELOAD=`).Quiet().Stdout)...)
}

// AsRank starts a command as the one rank of a launcher, more cheaply than mpirun does.
func (j *Job) AsRank(words ...string) []string {
	j.Helper()
	return append([]string{Product(j.T, "mpiexec", "cc", "-o", "OUT", Data("launcher.c"))}, words...)
}

// SiteFiles returns the names of the files below site/, without those of the folders.
func (j *Job) SiteFiles() (names []string) {
	_ = filepath.WalkDir(j.Path("site"), func(_ string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != ".cleaned" {
			names = append(names, entry.Name())
		}
		return nil
	})
	return names
}

var notice = regexp.MustCompile(`\n(hpclog: .*\n)+`)

// WithoutVerdict returns the result as it would be if no verdict had come to the user.
func (r Result) WithoutVerdict() Result {
	r.Stderr = notice.ReplaceAllString(r.Stderr, "")
	return r
}
