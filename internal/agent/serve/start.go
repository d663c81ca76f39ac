//go:build linux

package serve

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
	"github.com/hpclog/hpclog/internal/sys"
)

// Find returns the drain program. find_program in cgoexport/spawn.c searches the
// same places, which settings.DrainProgram lists.
func Find(setting string) (string, error) {
	if setting = settings.Clean(setting); strings.Contains(setting, "/") {
		return wrapLookup(exec.LookPath(setting))
	} else if setting != "" {
		return wrapLookup(findIn(pathFolders(), setting))
	}
	if self, err := os.Executable(); err == nil {
		if path, found := findBeside(self); found {
			return path, nil
		}
	}
	return findIn(append(pathFolders(), settings.DrainLastFolder), settings.DrainProgram)
}

// findBeside looks in the installation that has the program or library at module.
func findBeside(module string) (path string, found bool) {
	own := filepath.Dir(module)
	for _, folder := range []string{filepath.Join(own, settings.DrainSiblingFolder), own} {
		if path, err := findIn([]string{folder}, settings.DrainProgram); err == nil && isTrusted(path, module) {
			return path, true
		}
	}
	return "", false
}

// Examiners returns a function that lists the drain programs which a Go program can ask about its native code, as commands with
// that flag. The one of the setting comes last: it may be a user's own, whose main opens sinks.
func Examiners(setting, flag string) func() []*exec.Cmd {
	return func() (commands []*exec.Cmd) {
		var programs []string
		maps, _ := os.ReadFile("/proc/self/maps")
		for _, m := range sys.ParseMaps(string(maps)) {
			if strings.HasPrefix(filepath.Base(m.Path), "libhpclog") && m.Offset == 0 {
				path, _ := findBeside(m.Path)
				programs = append(programs, path)
			}
		}
		usual, _ := Find("")
		named, _ := Find(setting)
		for _, program := range append(programs, usual, named) {
			if program != "" {
				commands = append(commands, command(program, flag))
			}
		}
		return commands
	}
}

// command runs a drain program in a session of its own, where signals to the job's process group do not reach it.
func command(program, argument string) *exec.Cmd {
	return &exec.Cmd{Path: program, Args: []string{program, argument}, Env: Environ(), SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
}

func wrapLookup(path string, err error) (string, error) {
	if err != nil {
		return "", fmt.Errorf("%s: %w", settings.DrainVar, err)
	}
	return path, nil
}

// pathFolders leaves out relative folders: a job must not run what happens to lie in its working folder.
func pathFolders() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool { return !filepath.IsAbs(folder) })
}

func findIn(folders []string, name string) (string, error) {
	for _, folder := range folders {
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

// isTrusted refuses a stranger's program. For /scratch/me/app, the sibling
// folder is /scratch/bin, which anyone may be able to make.
func isTrusted(program, self string) bool {
	var found, own syscall.Stat_t
	return syscall.Stat(program, &found) == nil && syscall.Stat(self, &own) == nil &&
		(found.Uid == 0 || found.Uid == own.Uid || int(found.Uid) == os.Geteuid())
}

// Environ returns the caller's environment without what loads the layers.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "LD_PRELOAD=") || strings.HasPrefix(entry, "LD_AUDIT=")
	})
}

// Spawn starts a drain process for a journal. One that is killed is started again. The channel tells how the last one has ended.
func Spawn(setting, path string) (<-chan error, error) {
	program, err := Find(setting)
	if err != nil {
		return nil, err
	}
	start := func() (*exec.Cmd, error) {
		cmd := command(program, path)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return cmd, cmd.Start()
	}
	cmd, err := start()
	if err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		for tries := 1; tries < settings.StartTries && cmd.ProcessState != nil && !cmd.ProcessState.Exited(); tries++ {
			if cmd, err = start(); err == nil {
				err = cmd.Wait()
			}
		}
		ended <- err
	}()
	return ended, nil
}

// StandBy starts a drain for a journal that the caller drains itself, and waits until that has accepted the journal.
func StandBy(setting string, j *journal.Journal) error {
	before := atomic.LoadUint32(&j.Control.Joined)
	ended, err := Spawn(setting, j.Path)
	for deadline := time.Now().Add(settings.DefaultWait); err == nil && atomic.LoadUint32(&j.Control.Joined) == before && time.Now().Before(deadline); {
		select {
		case err := <-ended:
			return err
		case <-time.After(200 * time.Microsecond):
		}
	}
	return err
}

// TakeOver makes the host itself the active drain. A drain that its native
// code has started writes what it has, and then stands by.
func TakeOver(j *journal.Journal, patience time.Duration) error {
	atomic.StoreUint32(&j.Control.DrainInHost, journal.Marker)
	defer atomic.StoreUint32(&j.Control.DrainInHost, 0)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if locked, err := j.Lock(journal.TriedInHost); locked || err != nil {
			return err
		}
		journal.Signal(&j.Control.Doorbell)
	}
	return errors.New("the drain of the program's native code does not hand over")
}
