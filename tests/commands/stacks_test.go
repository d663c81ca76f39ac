//go:build linux

package commands

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func at(t *testing.T, comment string) string {
	return fmt.Sprintf(`waits.c:%d\b`, LineOf(t, Data("waits.c"), comment))
}

func startWaits(j *Job, flags []string, words ...string) *Process {
	return j.Start(append(words, Hpclog(), "run", "--", Compile(j.T, "cc", Data("waits.c"), flags...), "waits")...).Paused(1)
}

func TestStacksHarmNoSystemCall(t *testing.T) {
	j := NewJob(t)
	p := startWaits(j, []string{"-O0"})
	var text string
	for range Scaled(5, 200) {
		text = j.RunBeside(Hpclog(), "stacks").Quiet().Stdout
	}
	j.Once(text,
		`blocked in epoll_wait\n +wait_for_events at `+at(t, "/* the long wait */")+`\n +awaits at`,
		`blocked in write of a pipe\n +writes at `+at(t, "/* the write */"),
		`blocked in nanosleep \(3 threads\)\n +sleeps at `,
		`running\n +spin_in_handler at `+at(t, "/* the loop */")+`\n +is_interrupted at `)
	var stacks []struct{ Ranks, State string }
	j.Must(json.Unmarshal([]byte(j.RunBeside(Hpclog(), "stacks", "--format", "json", fmt.Sprint(p.Process.Pid)).Quiet().Stdout), &stacks))
	if len(stacks) < 5 || stacks[0].Ranks != "0" {
		t.Errorf("%+v", stacks)
	}
	p.Resume().Wait().Quiet()
	j.Run(Hpclog(), "stacks").Exits(1).Says("no running process")
}

func TestThreadThatIsBusyInTheKernelIsNotStopped(t *testing.T) {
	j := NewJob(t)
	p := j.Start(Hpclog(), "run", "--", Compile(t, "cc", Data("waits.c")), "draws").Paused(1)
	for range Scaled(2, 10) {
		j.Once(j.RunBeside(Hpclog(), "stacks").Quiet().Stdout, "running\n +no stack: it is busy in system calls")
	}
	p.Resume().Wait().Quiet()
}

func TestStacksWithoutPtrace(t *testing.T) {
	j := NewJob(t)
	forbidding := []string{Compile(t, "cc", Data("waits.c")), "without_ptrace", "0"}
	p := startWaits(j, nil)
	j.Once(j.RunBeside(append(forbidding, Hpclog(), "stacks")...).Quiet().Stdout, at(t, "/* the loop */")) // the agent may
	p.Resume().Wait().Quiet()

	p = startWaits(j, nil, forbidding...)
	text := j.RunBeside(append(forbidding, Hpclog(), "stacks")...).Quiet().Stdout
	j.Once(text, `running( \(\d threads\))?\n +no stack: ptrace is forbidden`, `blocked in write of a pipe\n +writes at`)
	j.Once(j.RunBeside(append(forbidding, Hpclog(), "doctor")...).Stdout, `ptrace +forbidden`)
	p.Resume().Wait().Quiet()
}

func checkPythonStacks(j *Job, python string) {
	j.Write("größe/naps.py", "import threading, time\n\ndef 眠る():\n"+strings.Repeat("    pass\n\n\n", 100)+"    time.sleep(\n        600)\n\n"+
		"def spins():\n    print('paused', flush=True)\n    while True: pass\n\n"+
		"for work in 眠る, spins:\n    threading.Thread(target=work, daemon=True).start()\nsorted([1], key=lambda _: input())\n")
	p := j.With("LC_ALL=C.UTF-8").Start(Hpclog(), "run", "--", python, "größe/naps.py").Paused(1)
	var text string
	j.Eventually("all threads are in place", func() bool {
		text = j.RunBeside(Hpclog(), "stacks").Quiet().Stdout
		return strings.Contains(text, "<lambda>") && strings.Contains(text, "spins at naps.py:309")
	})
	j.Once(text, `\n +眠る at naps.py:304\n`, `<lambda> at naps.py:313\n +<module> at naps.py:313\n`)
	p.Resume().Wait()
}

func TestStacksOfPython(t *testing.T) {
	j := NewJob(t)
	Need(t, "python3")
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	j.Must(err)
	checkPythonStacks(j, string(python))
}

// Not every kernel has Yama, so the program shows what is asked of it.
func TestEachProcessBehindAScriptAdmitsTheAgent(t *testing.T) {
	j := NewJob(t)
	j.Write("child.c", `#include <stdio.h>
		#include <sys/wait.h>
		#include <unistd.h>
		int prctl(int option, long pid) { return option == 0x59616d61 && dprintf(1, "admits %ld\n", pid) < 0; }
		int main(void) { return fork() && (wait(NULL), dprintf(1, "paused\n"), getchar(), 0); }`)
	p := j.Start(Hpclog(), "run", "sh", "-c", `"$0"; :`, Compile(t, "cc", j.Path("child.c"))).Paused(1)
	j.Times(2, Contents(p.Out), fmt.Sprint("admits ", j.SignalDrain(0), "\n"))
	p.Resume().Wait().Quiet()
}
