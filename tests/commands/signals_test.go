//go:build linux

package commands

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/sys"
	. "github.com/hpclog/hpclog/tests/harness"
)

// The tests here want a program under hpclog run not to notice its waiter.

// afterGrace is well past the time for which the waiter holds a signal.
const afterGrace = 400 * time.Millisecond

func startTelling(j *Job, words ...string) (p *Process, program int) {
	p = j.Start(append([]string{Hpclog(), "run", "--record", "all", Compile(j.T, "cc", Data("signals.c"))}, words...)...).Paused(1)
	return p, Number(regexp.MustCompile(`pid (\d+)`).FindStringSubmatch(Contents(p.Out))[1])
}

func childrenOf(pid int) (children []int) {
	list, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
	for child := range strings.FieldsSeq(string(list)) {
		children = append(children, Number(child))
	}
	return children
}

// targets returns whom a launcher signals, in that order.
var targets = map[string]func(j *Job, waiter int) []int{
	"pid":   func(_ *Job, waiter int) []int { return []int{waiter} },
	"group": func(_ *Job, waiter int) []int { return []int{-waiter} },
	"step":  func(j *Job, waiter int) []int { return slices.Concat([]int{waiter}, childrenOf(waiter), j.Drains()) },
	"step_backwards": func(j *Job, waiter int) []int {
		return slices.Concat(j.Drains(), childrenOf(waiter), []int{waiter})
	},
}

func TestEachSignalArrivesOnce(t *testing.T) {
	t.Parallel()
	for name, target := range targets {
		for _, leavesGroup := range []string{"0", "1"} {
			t.Run(name+"_"+leavesGroup, func(t *testing.T) {
				j := NewJob(t)
				p, _ := startTelling(j, "tells", leavesGroup)
				pids, agent := target(j, p.Process.Pid), j.Drains()
				var want []string
				for signal := syscall.Signal(1); signal <= 64; signal++ {
					// No program can catch the first four. A continue would cancel a stop that is still on its way.
					if slices.Contains([]syscall.Signal{unix.SIGKILL, unix.SIGSTOP, 32, 33, unix.SIGCONT}, signal) {
						continue
					}
					times := 1 + int(signal)/34*2 // real-time signals are queued
					for range times {
						want = append(want, fmt.Sprintf("got %d 0\n", signal))
						for _, pid := range pids {
							j.Must(syscall.Kill(pid, signal))
						}
					}
				}
				j.Eventually("the last have come", func() bool { return strings.Count(Contents(p.Out), "got 64") >= 3 })
				time.Sleep(afterGrace)
				j.Equal("agents", strings.Fields(fmt.Sprint(j.Drains())), strings.Fields(fmt.Sprint(agent)))
				got := regexp.MustCompile(`got.*\n`).FindAllString(p.Wait().Quiet().Stdout, -1)
				j.Equal("signals", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
			})
		}
	}
}

func TestSignalsOfOneKindAreToldApart(t *testing.T) {
	j := NewJob(t)
	p, _ := startTelling(j, "tells")
	for i, name := range []string{"pid", "group", "pid", "step", "group", "group", "pid", "pid"} {
		for _, pid := range targets[name](j, p.Process.Pid) {
			j.Must(syscall.Kill(pid, unix.SIGUSR1))
		}
		j.Eventually("it has come", func() bool { return strings.Count(Contents(p.Out), "got") > i })
		time.Sleep(afterGrace / 2)
	}
	j.Times(8, p.Wait().Quiet().Stdout, "got 10")
}

func TestSignalThatIsHeldIsNotTakenForALaterOne(t *testing.T) {
	NeedRoot(t)
	j := NewJob(t, "SLURM_STEP_ID=0") // so that it is held for long
	p, _ := startTelling(j, "tells")
	for _, pid := range []int{p.Process.Pid, -p.Process.Pid} {
		j.Must(syscall.Kill(pid, unix.SIGUSR1))
		time.Sleep(250 * time.Millisecond)
	}
	time.Sleep(2 * afterGrace)
	j.Times(2, p.Wait().Quiet().Stdout, "got 10")
}

func TestStopSignalArrivesOnceWhenAWitnessIsLate(t *testing.T) {
	j := NewJob(t)
	p, _ := startTelling(j, "tells")
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// To its parent, a process that a debugger holds looks like one that gets no core.
	witness := childrenOf(p.Process.Pid)[1]
	j.Must(unix.PtraceSeize(witness))
	j.Must(unix.PtraceInterrupt(witness))
	_, err := unix.Wait4(witness, nil, 0, nil)
	j.Must(err)
	j.Must(syscall.Kill(-p.Process.Pid, unix.SIGTSTP))
	time.Sleep(afterGrace)
	j.Must(unix.PtraceDetach(witness))
	time.Sleep(afterGrace)
	j.Once(p.Wait().Quiet().Stdout, "got 20")
}

func TestQueuedSignalKeepsItsValue(t *testing.T) {
	j := NewJob(t)
	p, _ := startTelling(j, "tells")
	j.RunBeside("/bin/kill", "-q", "77", "-s", "34", fmt.Sprint(p.Process.Pid)).Quiet()
	j.Eventually("it has come", func() bool { return strings.Contains(Contents(p.Out), "got 34 77\n") })
	p.Wait().Quiet()
}

func TestProgramCanSignalItsParent(t *testing.T) {
	j := NewJob(t)
	out := j.Shell(`trap 'echo parent' USR1; hpclog run -- sh -c 'trap "echo child" USR1; kill -USR1 $PPID; sleep 0.5'`).Quiet().Stdout
	j.Once(out, "^parent\n$")
}

func isStopped(pid int) bool { return sys.ReadStat(sys.ProcPath(pid)).Field(sys.StatState) == "T" }

func TestStopAndContinueReachTheProgram(t *testing.T) {
	t.Parallel()
	ways := map[string]func(j *Job, waiter int) []int{"program": func(_ *Job, waiter int) []int { return childrenOf(waiter)[:1] }}
	for name, target := range targets {
		ways[name] = target
	}
	for _, c := range [][2]string{{"pid", "pid"}, {"pid", "group"}, {"group", "group"}, {"group", "pid"}, {"step", "step_backwards"}, {"program", "program"}, {"program", "pid"}, {"group", "program"}, {"pid", "program"}} {
		t.Run(c[0]+"_then_"+c[1], func(t *testing.T) {
			j := NewJob(t)
			p, program := startTelling(j, "stops")
			for round := 1; round <= 2; round++ {
				for i, signal := range []syscall.Signal{unix.SIGSTOP, unix.SIGCONT} {
					for _, pid := range ways[c[i]](j, p.Process.Pid) {
						j.Must(syscall.Kill(pid, signal))
					}
					j.Eventually(fmt.Sprint("both have obeyed ", signal), func() bool { return isStopped(program) == (i == 0) && isStopped(p.Process.Pid) == (i == 0) })
					time.Sleep(afterGrace / 2)
				}
				j.Times(round, Contents(p.Out), "got 18")
			}
			p.Wait().Quiet()
		})
	}
}

func TestStoppedProgramThatIsKilledEndsTheRun(t *testing.T) {
	j := NewJob(t)
	p, program := startTelling(j, "stops")
	j.Must(p.Process.Signal(unix.SIGSTOP))
	j.Eventually("it has stopped", func() bool { return isStopped(program) })
	j.Must(syscall.Kill(program, unix.SIGKILL))
	p.Wait().DiesOf(unix.SIGKILL)
}

func TestShellsJobControlWorks(t *testing.T) {
	Need(t, "bash")
	j := NewJob(t, "PS1=prompt:")
	screen, device := j.Terminal()
	shell := j.Command("bash", "--norc", "-i")
	shell.Stdin, shell.Stdout, shell.Stderr, shell.SysProcAttr.Setctty = device, device, device, true
	go func() { _, _ = io.Copy(shell.Out, screen) }()
	shell.Start()
	press := func(keys, shown string, times int) {
		t.Helper()
		_, _ = screen.WriteString(keys)
		j.Eventually(shown+" is shown", func() bool { return strings.Count(Contents(shell.Out), shown) >= times })
	}
	press("hpclog run "+Compile(t, "cc", Data("signals.c"))+" stops\n", "paused", 1)
	press("\x1a", "Stopped", 1)
	press("fg\n", "got 18", 1)
	press("\x03", "prompt:", 3)
	press("echo status $?; exit\n", "status 130", 1)
	j.Once(shell.Wait().Stdout, "got 18", "killed by SIGINT")
}

func TestDescriptorThatTheProgramClosesIsClosed(t *testing.T) {
	t.Parallel()
	for name, closing := range map[string]string{"stdin": "<&-", "stdout": ">&-", "stderr": "2>&-", "both": ">data 2>&1", "third": "3>&-"} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t)
			p := j.Command(Hpclog(), "run", "--record", "all", "sh", "-c", "exec "+closing+"; until [ -e seen ]; do sleep 0.01; done; exit 3")
			read, write, err := os.Pipe()
			j.Must(err)
			ours, theirs := read, write
			switch name {
			case "stdin":
				p.Stdin, ours, theirs = read, write, read
			case "stdout":
				p.Stdout = write
			case "stderr":
				p.Stderr = write
			case "both":
				p.Stdout, p.Stderr = write, write
			default:
				p.ExtraFiles = []*os.File{write}
			}
			defer ours.Close()
			p.Start()
			j.Must(theirs.Close())
			j.Eventually("the other end is closed", func() bool {
				n, _ := unix.Poll([]unix.PollFd{{Fd: int32(ours.Fd())}}, 0)
				return n > 0
			})
			j.Write("seen", "")
			p.Wait().Exits(3)
			j.Once(j.Cat("hpclog-logs").Stdout, "ended with status 3")
			j.Never(j.Peek("data"), ".")
		})
	}
}

func TestCrashReportOutlivesARedirectionIfItHasNoOtherPlace(t *testing.T) {
	j := NewJob(t)
	j.Once(j.Shell(`hpclog run -- sh -c 'exec 2>/dev/null; sleep 0.5; kill -SEGV $$' 2>&1 >/dev/null | cat`).Stdout, `\[crash\].*SIGSEGV`)
}

func TestProgramRunsWhereNoAgentCan(t *testing.T) {
	t.Parallel()
	for limit, cause := range map[string]string{"-v 500000": "ulimit -v allows less", "-d 20000": "ended as it started"} {
		t.Run(limit, func(t *testing.T) {
			j := NewJob(t)
			r := j.Shell(`ulimit ` + limit + `; hpclog run --record all --hang 5m -- sh -c '/bin/true; echo runs'`).Exits(0)
			j.Once(r.Says(`^hpclog run: no drain: .*`+cause+`.*\n$`).Stdout, "^runs\n$")
			j.Shell(`ulimit `+limit+`; hpclog run --record all -- "$1" warn 2`, Linked(t, "lives.c")).Exits(0).Says("no drain: ", "warning 1")
		})
	}
}
