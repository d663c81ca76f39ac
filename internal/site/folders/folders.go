// Package folders says where a site keeps what: ROOT/UID/JOB/LAUNCH has the logs of a launch, and JOB the outcome.
// The nodes of a job do not talk to each other, so they meet at these files.
package folders

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// OfUser returns the caller's folder below a site's root.
func OfUser(root string) string { return filepath.Join(root, strconv.Itoa(sys.User())) }

// CheckPrivate refuses a folder that is not the caller's alone. Anybody may be able to make one of that name.
func CheckPrivate(folder string) error {
	info, err := os.Lstat(folder)
	if err != nil {
		return err
	}
	if owner, _ := sys.Owner(info); !info.IsDir() || owner != os.Geteuid() || info.Mode()&0o077 != 0 || sys.PlantedLink(folder) != "" {
		return fmt.Errorf("%s is not a folder that only user %d may use", folder, sys.User())
	}
	return nil
}

// MakeUser makes the caller's folder, and returns it.
func MakeUser(root string) (string, error) {
	folder := OfUser(root)
	// A shared root that one user had made would be closed to all others.
	if parent, err := os.Stat(filepath.Dir(root)); err == nil && parent.Mode()&0o002 != 0 {
		if _, err := os.Stat(root); err != nil {
			return folder, err
		}
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return folder, err
	}
	return folder, CheckPrivate(folder)
}

var (
	unsafeInNames = regexp.MustCompile(`[^\w.-]`)
	jobName       = regexp.MustCompile(`^(job-[\w.-]+(\+\d+)?(@[\w.-]+)?|run-[0-9a-f]{12})$`)
	launchName    = regexp.MustCompile(`^(step-\d+|launch-[0-9a-f]{12})$`)
)

// OfBatchJob returns the name for one try of a job. Clusters that share a file system give out the same ids.
func OfBatchJob(id string, restart int, cluster string) string {
	name := "job-" + unsafeInNames.ReplaceAllString(id, "_")
	if restart > 0 {
		name += fmt.Sprint("+", restart)
	}
	return strings.TrimSuffix(name+"@"+unsafeInNames.ReplaceAllString(cluster, "_"), "@")
}

// OfLaunch returns the path below a user's folder. It is the same on all nodes. It takes the words of the rank's launcher.
func OfLaunch(getenv func(string) string, launcher []string, launcherPID int) string {
	job, key := settings.DetectJob(getenv), settings.DetectLaunch(getenv).IDs
	// Where a launch has no id, the address at which its ranks meet stands in.
	if at := slices.Index(launcher, "--control-port"); at >= 0 && at+1 < len(launcher) {
		key += launcher[at+1]
	}
	key += getenv("I_MPI_HYDRA_UUID")
	local := getenv("MPI_LOCALNRANKS")
	if job.Launcher == settings.Torchrun {
		key, local = key+job.Step, getenv("LOCAL_WORLD_SIZE")
	}
	// On one node, the launcher's process does.
	if job.Size == 1 || local == strconv.Itoa(job.Size) {
		host, _ := os.Hostname()
		key += fmt.Sprintln(host, launcherPID, sys.ReadStat(sys.ProcPath(launcherPID)).Field(sys.StatStart))
	}
	id := fmt.Sprintf("%.6x", sha256.Sum256([]byte(key)))
	launch := "launch-" + id
	if job.Step != "" && job.Launcher != settings.Torchrun {
		launch = "step-" + strings.TrimSpace(job.Step)
	}
	if job.Batch {
		return filepath.Join(OfBatchJob(job.ID, job.Restart, getenv("SLURM_CLUSTER_NAME")), launch)
	}
	return filepath.Join("run-"+id, launch)
}

// IsJob reports whether a folder has the name of a job's.
func IsJob(path string) bool { return jobName.MatchString(filepath.Base(path)) }

// IsBatchJob is IsJob for one that a batch system runs.
func IsBatchJob(path string) bool { return strings.HasPrefix(filepath.Base(path), "job-") }

// Jobs returns the folders of jobs in a user's.
func Jobs(user string) ([]string, error) { return list(user, jobName) }

// Launches returns those of a job that still have logs.
func Launches(job string) []string {
	paths, _ := list(job, launchName)
	return paths
}

// Users returns the folders of users in a site's root.
func Users(root string) ([]string, error) { return list(root, regexp.MustCompile(`^\d+$`)) }

// list leaves out links.
func list(folder string, name *regexp.Regexp) (paths []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.IsDir() && name.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths, err
}

// endedPrefix begins the name of an empty file that counts the ranks which have ended on a node.
// So the last node can tell that it is the last, and only that one has to read all logs.
const endedPrefix = ".ended."

// NoteEnded adds to the ranks of a launch that have ended, and returns how many have on all nodes.
func NoteEnded(launch string, ranks int) (all int) {
	if file, err := os.CreateTemp(launch, fmt.Sprint(endedPrefix, ranks, ".")); err == nil {
		_ = file.Close()
	}
	entries, _ := os.ReadDir(launch)
	for _, entry := range entries {
		var count int
		_, _ = fmt.Sscanf(entry.Name(), endedPrefix+"%d.", &count) // other files count for nothing
		all += count
	}
	return all
}

// MakeLaunch makes a launch's folder. torchrun may use one again, and what was noted of the run before then goes.
func MakeLaunch(launch string) error {
	if os.Remove(filepath.Join(launch, Judged)) == nil {
		entries, _ := os.ReadDir(launch)
		for _, entry := range entries {
			if entry.Name() == Told || strings.HasPrefix(entry.Name(), endedPrefix) {
				_ = os.Remove(filepath.Join(launch, entry.Name()))
			}
		}
	}
	return os.MkdirAll(launch, 0o700)
}

// The files beside the logs, which readers of logs pass over.
const (
	// Outcome is in a job's folder, and Judged in that of a launch which has gone into it.
	Outcome = ".outcome"
	Judged  = ".judged"
	// Told is there once the user has had the verdict.
	Told = ".told"
	// Closer names the one node that may close a batch job. If it is empty, any may.
	Closer = ".closer"
	// Busy is the lock of a job's folder. The times of Looked and Cleaned say when somebody last did that.
	Busy    = ".busy"
	Looked  = ".looked"
	Cleaned = ".cleaned"
)

var ownFile = regexp.MustCompile(`^(run\..+\.log|\.run\..+\.log\.[a-z-]+|\.(ended|stop)\.[\d.]+|\.(outcome|outcome-new|judged|told|closer|looked))$`)

// RemoveOwn removes hpclog's files from a folder, and then the folder if nothing else is in it.
func RemoveOwn(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if !entry.IsDir() && ownFile.MatchString(entry.Name()) {
			err = cmp.Or(err, os.Remove(filepath.Join(folder, entry.Name())))
		}
	}
	_ = os.Remove(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
