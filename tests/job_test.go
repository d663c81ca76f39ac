//go:build linux

package tests

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// job is a folder and an environment to run programs in.
type job struct {
	*testing.T
	dir, journals string
	env           []string
}

// toFile turns everything on, into run.log.
var toFile = []string{"HPCLOG_TRACE=all", "HPCLOG_OUTPUT=run.log"}

func newJob(t *testing.T, env ...string) *job {
	t.Parallel()
	j := &job{T: t, dir: t.TempDir(), journals: t.TempDir()}
	j.env = append([]string{"PATH=" + built("bin") + ":" + os.Getenv("PATH"), "HOME=" + j.dir, "HPCLOG_JOURNAL_DIR=" + j.journals}, env...)
	return j
}

func (j *job) with(env ...string) *job {
	other := *j
	other.env = slices.Concat(j.env, env)
	return &other
}

func (j *job) path(name string) string { return filepath.Join(j.dir, name) }

func (j *job) read(name string) string {
	text, _ := os.ReadFile(j.path(name))
	return string(text)
}

func (j *job) write(name, text string) {
	j.Helper()
	j.must(os.MkdirAll(filepath.Dir(j.path(name)), 0o777))
	j.must(os.WriteFile(j.path(name), []byte(text), 0o777))
}

func (j *job) must(err error) {
	j.Helper()
	if err != nil {
		j.Fatal(err)
	}
}

// process is a started program. Its stdin is a pipe, and its other streams are files.
type process struct {
	*exec.Cmd
	job      *job
	input    io.WriteCloser
	out, err *os.File
	began    time.Time
}

const hangsAfter = 90 * time.Second

func (j *job) command(words ...string) *process {
	j.Helper()
	ctx, cancel := context.WithTimeout(j.Context(), hangsAfter)
	j.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, words[0], words[1:]...), job: j}
	for _, file := range []**os.File{&p.out, &p.err} {
		var err error
		*file, err = os.CreateTemp(build, "stream")
		j.must(err)
		j.Cleanup(func() { _ = (*file).Close(); _ = os.Remove((*file).Name()) })
	}
	p.Dir, p.Env, p.Stdout, p.Stderr = j.dir, j.env, p.out, p.err
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	p.input, _ = p.StdinPipe()
	return p
}

func (p *process) start() *process {
	p.job.Helper()
	p.began = time.Now()
	p.job.must(p.Start())
	return p
}

func (j *job) start(words ...string) *process { j.Helper(); return j.command(words...).start() }

func contents(file *os.File) string {
	text, _ := os.ReadFile(file.Name())
	return string(text)
}

// paused waits until the program has come to its nth pause.
func (p *process) paused(n int) *process {
	p.job.Helper()
	p.job.eventually("the program pauses", func() bool { return strings.Count(contents(p.out), "paused\n") >= n })
	return p
}

func (p *process) resume() *process {
	_, _ = io.WriteString(p.input, "\n")
	return p
}

type result struct {
	job            *job
	stdout, stderr string
	status         syscall.WaitStatus
	took           time.Duration
}

// exited does not wait for drains.
func (p *process) exited() result {
	p.job.Helper()
	_ = p.input.Close()
	_ = p.Wait()
	r := result{p.job, contents(p.out), contents(p.err), p.ProcessState.Sys().(syscall.WaitStatus), time.Since(p.began)}
	if r.took >= hangsAfter {
		p.job.Fatalf("%v hangs; stderr:\n%s", p.Args, r.stderr)
	}
	return r
}

// wait also waits until every journal is written out and gone.
func (p *process) wait() result {
	p.job.Helper()
	r := p.exited()
	p.job.eventually("the journals are gone", func() bool { return len(p.job.journalPaths()) == 0 })
	r.stdout, r.stderr = contents(p.out), contents(p.err)
	return r
}

func (j *job) run(words ...string) result { j.Helper(); return j.start(words...).wait() }

// runBeside is run while other programs of the job keep their journals.
func (j *job) runBeside(words ...string) result { j.Helper(); return j.start(words...).exited() }

// shell runs a script whose $1, $2 and so on are the arguments.
func (j *job) shell(script string, arguments ...string) result {
	j.Helper()
	return j.run(append([]string{"sh", "-c", script, "sh"}, arguments...)...)
}

// isolated runs a script as root of a user and mount namespace of its own.
func (j *job) isolated(flags, script string, arguments ...string) result {
	j.Helper()
	if exec.Command("unshare", "-Urm", "true").Run() != nil {
		missing(j.T, "unshare with user namespaces")
	}
	return j.run(append([]string{"unshare", "-Urm" + flags, "sh", "-c", script, "sh"}, arguments...)...)
}

func (j *job) journalPaths() []string {
	paths, _ := filepath.Glob(filepath.Join(j.journals, "hpclog-*"))
	return paths
}

// drains returns the drain processes that this job's programs have started.
func (j *job) drains() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		line, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		if words := strings.Split(string(line), "\x00"); len(words) == 3 && filepath.Dir(words[1]) == j.journals {
			pids = append(pids, number(entry.Name()))
		}
	}
	return pids
}

func (j *job) signalDrain(signal syscall.Signal) int {
	j.Helper()
	j.eventually("there is one drain", func() bool { return len(j.drains()) == 1 })
	pid := j.drains()[0]
	j.must(syscall.Kill(pid, signal))
	return pid
}

func (j *job) eventually(what string, holds func() bool) {
	j.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			j.Fatalf("waited in vain until %s", what)
		}
	}
}

func (r result) exits(status int) result {
	r.job.Helper()
	if r.status.ExitStatus() != status {
		r.job.Fatalf("wait status %#x, want exit status %d; stderr:\n%s", r.status, status, clip(r.stderr))
	}
	return r
}

func (r result) diesOf(signal syscall.Signal) result {
	r.job.Helper()
	if !r.status.Signaled() || r.status.Signal() != signal {
		r.job.Fatalf("wait status %#x, want death by %v; stderr:\n%s", r.status, signal, clip(r.stderr))
	}
	return r
}

// quiet wants exit status 0 and nothing on stderr.
func (r result) quiet() result {
	r.job.Helper()
	if r.exits(0).stderr != "" {
		r.job.Fatalf("stderr:\n%s", clip(r.stderr))
	}
	return r
}

// says wants each pattern once on stderr.
func (r result) says(patterns ...string) result {
	r.job.Helper()
	r.job.once(r.stderr, patterns...)
	return r
}
