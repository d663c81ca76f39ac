//go:build linux

package commands

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	. "github.com/hpclog/hpclog/tests/harness"
)

func captured(j *Job, channel string) []string {
	j.Helper()
	return j.ReadLog("hpclog-logs").On(channel).Messages()
}

// piped gives a process pipes for its streams, as a launcher does.
func piped(p *Process) *Process {
	p.Stdout, p.Stderr = io.MultiWriter(p.Out), io.MultiWriter(p.Err)
	return p
}

func capturing(script string) []string {
	return []string{Hpclog(), "run", "--capture", "--", "sh", "-c", script}
}

// relays returns the relays below a process.
func relays(pid int) (pids []int) {
	for _, child := range childrenOf(pid) {
		if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", child)); string(name) == "relay\n" {
			pids = append(pids, child)
		}
	}
	return pids
}

func TestCapturedStreamsArriveByteForByte(t *testing.T) {
	j, noise := NewJob(t), make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(noise)
	j.Write("noise", string(noise))
	for _, flag := range []string{"--capture", "--hang=1m"} {
		if r := piped(j.Command(Hpclog(), "run", flag, "--", "sh", "-c", "cat noise; cat noise >&2")).Start().Wait().Exits(0); r.Stdout != string(noise) || r.Stderr != string(noise) {
			t.Errorf("%s: %d and %d bytes arrived, or they differ", flag, len(r.Stdout), len(r.Stderr))
		}
	}
}

func TestEachLineBecomesARecordOfItsRank(t *testing.T) {
	j := NewJob(t, "PMI_RANK=3", "PMI_SIZE=4")
	j.Run(capturing(`seq -f 'line %g' 0 49999; printf 'in '; sleep 0.1; printf 'two parts\r\n\nunfinished'; echo warning >&2`)...).Exits(0)
	log := j.ReadLog("hpclog-logs").OfRank(3)
	j.Counts(log, "line", 50000)
	j.Equal("stdout", log.On("stdout").Messages()[50000:], []string{"in two parts", "", "unfinished"})
	j.Equal("stderr", log.On("stderr").Messages(), []string{"warning"})
}

func TestWaysToAskForCapture(t *testing.T) {
	j := NewJob(t)
	for flags, want := range map[string]string{
		"--capture": "out err", "--capture stderr --": "err", "--capture=STDOUT": "out", "--hang 1m": "out err", "--record all": "out err",
		"--hang 1m --capture=none": "", "--record all --capture None": "", "--output hpclog-logs/run.log": "",
	} {
		j.Must(os.RemoveAll(j.Path("hpclog-logs")))
		r := j.Run(append(append([]string{Hpclog(), "run"}, strings.Fields(flags)...), "sh", "-c", "echo out; echo err >&2; exit 1")...).Exits(1)
		j.Equal(flags, append(captured(j, "stdout"), captured(j, "stderr")...), strings.Fields(want))
		j.Once(r.Stdout+r.Stderr, `(?m)^out$`, `(?m)^err$`)
	}
	j.Run(Hpclog(), "run", "--capture=stdin", "true").Exits(0).Says(`HPCLOG_CAPTURE: unknown stream "stdin"`)
	j.Run(Hpclog(), "run", "--capture", "--output", "stderr", "true").Exits(0).Says("name a file")
}

func TestImpliedCaptureIsWrittenOnlyAtAFailure(t *testing.T) {
	t.Parallel()
	t.Run("from the file", func(t *testing.T) { checkImpliedCapture(NewJob(t), func(p *Process) *Process { return p }) })
	t.Run("from a relay", func(t *testing.T) { checkImpliedCapture(NewJob(t), piped) })
}

func checkImpliedCapture(j *Job, connect func(*Process) *Process) {
	run := func(words ...string) Result { return connect(j.Command(words...)).Start().Wait() }
	run(Hpclog(), "run", "--hang", "1m", "--trace", "all", "--", "seq", "10").Quiet()
	j.Equal("lines of a healthy run", captured(j, "stdout"), nil)
	r := run(Hpclog(), "run", "--hang", "1m", "--output", "stdout,hpclog-logs/run.log", "--", "sh", "-c", "seq 300000; printf last; kill -9 $$")
	j.Never(r.Stdout, "_kind=output")
	lines := captured(j, "stdout")
	for i, line := range lines[:len(lines)-1] {
		if Number(line) != 300002-len(lines)+i {
			j.Fatalf("line %d of %d is %q", i, len(lines), line)
		}
	}
	if len(lines) < 10000 || lines[len(lines)-1] != "last" {
		j.Errorf("%d lines, the last is %q", len(lines), lines[len(lines)-1])
	}
}

func TestCapturedProgramKeepsItsTerminal(t *testing.T) {
	j := NewJob(t)
	const script = `[ -t 1 ] && echo terminal; [ -t 2 ] || echo file; stty size <&1; printf 'a\tb\r\n'`
	var shown [2][]byte
	for i, words := range [][]string{{"sh", "-c", script}, capturing(script)} {
		screen, device := j.Terminal()
		j.Must(unix.IoctlSetWinsize(int(device.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 31, Col: 97}))
		p := j.Command(words...)
		p.Stdout = device
		p.Start().Wait().Quiet()
		_ = device.Close()
		shown[i], _ = io.ReadAll(screen)
	}
	if !bytes.Equal(shown[0], shown[1]) || !bytes.HasPrefix(shown[0], []byte("terminal\r\nfile\r\n31 97\r\n")) {
		t.Errorf("bare %q, captured %q", shown[0], shown[1])
	}
}

func TestStreamsThatWereOneFileKeepTheirOrder(t *testing.T) {
	j := NewJob(t)
	const script = `i=0; while [ $i -lt 500 ]; do echo "line $i" >&$((1 + i % 2)); i=$((i + 1)); done`
	r := j.Shell(`"$@" 2>&1`, capturing(script)...).Quiet()
	j.Counts(j.ReadLog("hpclog-logs"), "line", 500)
	j.Equal("lines", strings.Split(strings.TrimSpace(r.Stdout), "\n"), captured(j, "stdout"))
}

func TestImpliedCaptureLeavesAFileAndTheUsersTerminalAlone(t *testing.T) {
	j := NewJob(t)
	j.Write("out", "an earlier job's words\n")
	j.Shell(`"$1" run --hang 1m -- sh -c '[ -f /dev/stdout ] && echo a file; exit 1' >>out 2>&1`, Hpclog()).Exits(1)
	j.Equal("lines", captured(j, "stdout"), []string{"a file"})

	_, device := j.Terminal()
	p := j.Command(Hpclog(), "run", "--hang", "1m", "--", "sh", "-c", `[ /dev/stdin -ef /dev/stdout ]`)
	p.Stdin, p.Stdout = device, device
	p.Start().Wait().Quiet()
}

func TestOutputOutlivesKills(t *testing.T) {
	j := NewJob(t)
	p := piped(j.Command(Hpclog(), "run", "--hang", "1m", "--", "sh", "-c", `echo paused; read go; echo paused; read go; seq 20000; kill -9 0`)).Start().Paused(1)
	// A relay takes its name once it runs, and nothing has gone through that of stderr yet.
	j.Eventually("there are two relays", func() bool { return len(relays(p.Process.Pid)) == 2 })
	for _, relay := range relays(p.Process.Pid) {
		j.Must(syscall.Kill(relay, syscall.SIGKILL))
	}
	j.SignalDrain(syscall.SIGSTOP)
	p.Resume().Paused(2)
	j.SignalDrain(syscall.SIGCONT)
	r := p.Resume().Wait().DiesOf(syscall.SIGKILL)
	j.Once(r.Stdout, "\n19999\n20000\n$")
	j.Once(j.Run(Hpclog(), "why").Stdout, `\| 20000\n`)
}

func TestLaunchersSocketClosesBeforeTheRankHasEnded(t *testing.T) {
	j := NewJob(t, "PMI_FD=3")
	for range Scaled(3, 50) {
		ours, theirs, err := os.Pipe()
		j.Must(err)
		// The child keeps the relays going.
		p := piped(j.Command(Hpclog(), "run", "--capture", "sh", "-c", "sleep 0.2 3>&- & exit 2"))
		p.ExtraFiles = []*os.File{theirs}
		p.Start()
		j.Must(theirs.Close())
		j.Must(unix.Waitid(unix.P_PID, p.Process.Pid, nil, unix.WEXITED|unix.WNOWAIT, nil))
		closed, _ := unix.Poll([]unix.PollFd{{Fd: int32(ours.Fd())}}, 0)
		p.Wait().Exits(2)
		if j.Must(ours.Close()); closed == 0 {
			t.Fatal("the socket is still open")
		}
	}
}

func TestReadersOfCapturedStreamsSeeWhatTheySeeBare(t *testing.T) {
	j := NewJob(t)
	for script, want := range map[string]string{
		`("$@" yes; echo $? >&3) 3>status | head -n 1; cat status`:                "y\n141\n",
		`"$@" seq 50000 | (sleep 0.5; tail -n 1)`:                                 "50000\n",
		`"$@" sh -c '(sleep 0.5; echo child) & echo parent' | cat`:                "parent\nchild\n",
		`"$@" sh -c 'exec >&-; sleep 1; echo late >late' | (cat; ls late 2>&-);:`: "",
		`"$@" seq 50000 >file; tail -n 1 file`:                                    "50000\n",
		`"$@" sh -c 'echo a 2>&- || echo closed >&2' 2>&1 >&-`:                    "closed\n",
	} {
		_ = os.Remove(j.Path("late"))
		if got := j.Shell(script, Hpclog(), "run", "--capture", "--").Stdout; got != want {
			t.Errorf("%s: %q, want %q", script, got, want)
		}
	}
}

func TestOwnLinesAreNotCapturedAgain(t *testing.T) {
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t)
		for _, layout := range []string{"text", "json"} {
			j.Must(os.RemoveAll(j.Path("hpclog-logs")))
			r := j.Run(Hpclog(), "run", "--capture", "--trace", "all", "--output", "hpclog-logs/run.log,stdout?format="+layout, "--", "sh", "-c", `"$0" count 3; echo done`, program).Quiet()
			j.Counts(j.Parse(r.Stdout), "record", 3)
			j.Equal("captured lines", captured(j, "stdout"), []string{"done"})
		}
	})
}
