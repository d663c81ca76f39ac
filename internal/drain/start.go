//go:build linux

package drain

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
)

const programName = "hpclog-drain"

// Find returns the drain program: the one that setting names, the one beside
// the running program, or the one on PATH.
func Find(setting string) (string, error) {
	if setting = settings.Clean(setting); setting != "" {
		path, err := exec.LookPath(setting)
		if err != nil {
			return "", fmt.Errorf("%s: %w", settings.DrainVar, err)
		}
		return path, nil
	}
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), programName)); err == nil {
			return path, nil
		}
	}
	return exec.LookPath(programName)
}

// Spawn starts a drain process in a session of its own, where signals to the
// job's process group do not reach it.
func Spawn(program string, j *journal.Journal, environ []string) (*exec.Cmd, error) {
	cmd := exec.Command(program, j.Path)
	cmd.Env = slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		return strings.HasPrefix(entry, "LD_PRELOAD=") || strings.HasPrefix(entry, "LD_AUDIT=")
	})
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, cmd.Start()
}

// TakeOver makes the host itself the active drain. A drain that its native
// code has started writes what it has, and then stands by.
func TakeOver(j *journal.Journal, patience time.Duration) error {
	atomic.StoreUint32(&j.Control.DrainInHost, journal.Marker)
	defer atomic.StoreUint32(&j.Control.DrainInHost, 0)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if locked, err := j.Lock(false); locked || err != nil {
			return err
		}
		journal.Signal(&j.Control.Doorbell)
	}
	return errors.New("the drain of the program's native code does not hand over")
}
