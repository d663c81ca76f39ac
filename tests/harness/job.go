//go:build linux

package harness

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Job is a folder and an environment to run programs in.
type Job struct {
	*testing.T
	Dir, Journals string
	Env           []string
}

// ToFile turns everything on, into run.log.
var ToFile = []string{"HPCLOG_TRACE=all", "HPCLOG_OUTPUT=run.log"}

// NoStandby gives a Go program a standby drain that ends at once.
const NoStandby = "HPCLOG_DRAIN=true"

// ToFolder turns everything on, into logs/.
var ToFolder = []string{"HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/run.log"}

// NewJob makes the test parallel, and gives it a folder for files and one for journals.
func NewJob(t *testing.T, env ...string) *Job {
	t.Parallel()
	j := &Job{T: t, Dir: t.TempDir(), Journals: t.TempDir()}
	j.Env = append([]string{"PATH=" + Built("bin") + ":" + os.Getenv("PATH"), "HOME=" + j.Dir, "HPCLOG_JOURNAL_DIR=" + j.Journals}, env...)
	// A drain writes its summary after its program has ended, which must not cross the removal of the folder.
	t.Cleanup(func() {
		for began := time.Now(); len(j.Drains()) > 0 && time.Since(began) < time.Second; {
			time.Sleep(5 * time.Millisecond)
		}
	})
	return j
}

func (j *Job) With(env ...string) *Job {
	other := *j
	other.Env = slices.Concat(j.Env, env)
	return &other
}

func (j *Job) Path(name string) string { return filepath.Join(j.Dir, name) }

// Read returns a file that must be there.
func (j *Job) Read(name string) string {
	j.Helper()
	text, err := os.ReadFile(j.Path(name))
	j.Must(err)
	return string(text)
}

// Peek is Read for a file that the test is waiting for.
func (j *Job) Peek(name string) string {
	text, _ := os.ReadFile(j.Path(name))
	return string(text)
}

func (j *Job) Write(name, text string) {
	j.Helper()
	j.Must(os.MkdirAll(filepath.Dir(j.Path(name)), 0o777))
	j.Must(os.WriteFile(j.Path(name), []byte(text), 0o777))
}

func (j *Job) Must(err error) {
	j.Helper()
	if err != nil {
		j.Fatal(err)
	}
}

// Process is a started program. Its stdin is a pipe, and its other streams are files.
type Process struct {
	*exec.Cmd
	job      *Job
	input    io.WriteCloser
	Out, Err *os.File
	began    time.Time
}

const HangsAfter = 90 * time.Second

func (j *Job) Command(words ...string) *Process {
	j.Helper()
	ctx, cancel := context.WithTimeout(j.Context(), HangsAfter)
	j.Cleanup(cancel)
	p := &Process{Cmd: exec.CommandContext(ctx, words[0], words[1:]...), job: j}
	for _, file := range []**os.File{&p.Out, &p.Err} {
		var err error
		*file, err = os.CreateTemp(BuildFolder, "stream")
		j.Must(err)
		j.Cleanup(func() { _ = (*file).Close(); _ = os.Remove((*file).Name()) })
	}
	p.Dir, p.Env, p.Stdout, p.Stderr = j.Dir, j.Env, p.Out, p.Err
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	p.input, _ = p.StdinPipe()
	return p
}

func (p *Process) Start() *Process {
	p.job.Helper()
	p.began = time.Now()
	p.job.Must(p.Cmd.Start())
	return p
}

func (j *Job) Start(words ...string) *Process { j.Helper(); return j.Command(words...).Start() }

func Contents(file *os.File) string {
	text, _ := os.ReadFile(file.Name())
	return string(text)
}

// Paused waits until the program has come to its nth pause.
func (p *Process) Paused(n int) *Process {
	p.job.Helper()
	p.job.Eventually("the program pauses", func() bool { return strings.Count(Contents(p.Out), "paused\n") >= n })
	return p
}

func (p *Process) Resume() *Process {
	_, _ = io.WriteString(p.input, "\n")
	return p
}

// CloseInput is for MPICH's launcher, which fails if its stdin ends just as the job does.
func (p *Process) CloseInput() *Process {
	_ = p.input.Close()
	return p
}

type Result struct {
	Job            *Job
	Stdout, Stderr string
	Status         syscall.WaitStatus
	Took           time.Duration
}

// Exited does not wait for drains.
func (p *Process) Exited() Result {
	p.job.Helper()
	_ = p.input.Close()
	_ = p.Cmd.Wait()
	r := Result{p.job, Contents(p.Out), Contents(p.Err), p.ProcessState.Sys().(syscall.WaitStatus), time.Since(p.began)}
	if r.Took >= HangsAfter {
		p.job.Fatalf("%v hangs; stderr:\n%s", p.Args, r.Stderr)
	}
	return r
}

// Wait also waits until every journal is written out and gone.
func (p *Process) Wait() Result {
	p.job.Helper()
	r := p.Exited()
	p.job.Eventually("the journals are gone", func() bool { return len(p.job.JournalPaths()) == 0 })
	r.Stdout, r.Stderr = Contents(p.Out), Contents(p.Err)
	return r
}

func (j *Job) Run(words ...string) Result { j.Helper(); return j.Start(words...).Wait() }

// RunBeside is run while other programs of the job keep their journals.
func (j *Job) RunBeside(words ...string) Result { j.Helper(); return j.Start(words...).Exited() }

// Shell runs a script whose $1, $2 and so on are the arguments.
func (j *Job) Shell(script string, arguments ...string) Result {
	j.Helper()
	return j.Run(append([]string{"sh", "-c", script, "sh"}, arguments...)...)
}

// Isolated runs a script as root of a user and mount namespace of its own.
func (j *Job) Isolated(flags, script string, arguments ...string) Result {
	j.Helper()
	if exec.Command("unshare", "-Urm", "true").Run() != nil {
		missing(j.T, "unshare with user namespaces")
	}
	return j.Run(append([]string{"unshare", "-Urm" + flags, "sh", "-c", script, "sh"}, arguments...)...)
}

func (j *Job) JournalPaths() []string {
	paths, _ := filepath.Glob(filepath.Join(j.Journals, "hpclog-*"))
	return paths
}

// Drains returns the drain processes that this job's programs have started.
func (j *Job) Drains() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		line, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		if words := strings.Split(string(line), "\x00"); len(words) == 3 && filepath.Dir(words[1]) == j.Journals {
			pids = append(pids, Number(entry.Name()))
		}
	}
	return pids
}

func (j *Job) SignalDrain(signal syscall.Signal) int {
	j.Helper()
	j.Eventually("there is one drain", func() bool { return len(j.Drains()) == 1 })
	pid := j.Drains()[0]
	j.Must(syscall.Kill(pid, signal))
	// A dying process loses its command line before its locks, so Drains cannot tell when it has let go.
	j.Eventually("the drain is dead", func() bool {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		return signal != syscall.SIGKILL || err != nil || strings.Contains(string(status), "(zombie)") && strings.Contains(string(status), "Threads:\t1\n")
	})
	return pid
}

func (j *Job) Eventually(what string, holds func() bool) {
	j.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			j.Fatalf("waited in vain until %s", what)
		}
	}
}

func (r Result) Exits(status int) Result {
	r.Job.Helper()
	if r.Status.ExitStatus() != status {
		r.Job.Fatalf("wait status %#x, want exit status %d; stderr:\n%s", r.Status, status, Clip(r.Stderr))
	}
	return r
}

func (r Result) DiesOf(signal syscall.Signal) Result {
	r.Job.Helper()
	if !r.Status.Signaled() || r.Status.Signal() != signal {
		r.Job.Fatalf("wait status %#x, want death by %v; stderr:\n%s", r.Status, signal, Clip(r.Stderr))
	}
	return r
}

// Quiet wants exit status 0 and nothing on stderr.
func (r Result) Quiet() Result {
	r.Job.Helper()
	if r.Exits(0).Stderr != "" {
		r.Job.Fatalf("stderr:\n%s", Clip(r.Stderr))
	}
	return r
}

// Says wants each pattern once on stderr.
func (r Result) Says(patterns ...string) Result {
	r.Job.Helper()
	r.Job.Once(r.Stderr, patterns...)
	return r
}

func (j *Job) Cat(arguments ...string) Result {
	j.Helper()
	return j.Run(append([]string{Hpclog(), "cat"}, arguments...)...)
}

func (j *Job) FindsNothing(words ...string) {
	j.Helper()
	r := j.Run(append([]string{Hpclog(), "why"}, words...)...)
	j.Once(r.Stdout, "No fault found")
	r.Quiet()
}

// LacksOnlyTheStatus is FindsNothing for a program that ran without hpclog run.
func (j *Job) LacksOnlyTheStatus(words ...string) {
	j.Helper()
	j.Once(j.Run(append([]string{Hpclog(), "why"}, words...)...).Exits(3).Stdout, "The outcome is unknown", "Limit: ", "the exit status of .* is not logged")
}

// Visible lists a folder as the shell's * does.
func (j *Job) Visible(folder string) []string {
	paths, _ := filepath.Glob(j.Path(folder + "/[^.]*"))
	return paths
}

// Terminal returns both ends of a new pseudo-terminal.
func (j *Job) Terminal() (screen, device *os.File) {
	j.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	j.Must(err)
	j.Must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	index, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	j.Must(err)
	device, err = os.OpenFile(fmt.Sprint("/dev/pts/", index), os.O_RDWR|unix.O_NOCTTY, 0)
	j.Must(err)
	j.Cleanup(func() { _, _ = screen.Close(), device.Close() })
	return screen, device
}
