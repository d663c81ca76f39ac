//go:build linux

package faults

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// inAJob makes hpclog run load every MPI layer, and expect other ranks.
var inAJob = []string{"PMI_RANK=0", "PMI_SIZE=2"}

// A stream gives a process its stdout. Once the process has ended, arrived returns what it wrote.
type stream func(j *Job, p *Process) (arrived func() string)

func toPath(name string, flags int) stream {
	return func(j *Job, p *Process) func() string {
		path := name
		if !filepath.IsAbs(name) {
			j.Write(name, "an earlier job\n")
			path = j.Path(name)
		}
		file, err := os.OpenFile(path, os.O_WRONLY|flags, 0)
		j.Must(err)
		p.Stdout = file
		return func() string { _ = file.Close(); return j.Peek(name) }
	}
}

func readAfter(read, write *os.File) func() string {
	return func() string {
		_ = write.Close()
		text, _ := io.ReadAll(read)
		return string(text)
	}
}

var streams = map[string]stream{
	"file": toPath("out", os.O_TRUNC), "appended file": toPath("out", os.O_APPEND), "full device": toPath("/dev/full", 0),
	"pipe": func(j *Job, p *Process) func() string {
		read, write := pipe(j)
		p.Stdout = write
		return readAfter(read, write)
	},
	"terminal": func(j *Job, p *Process) func() string {
		screen, device := j.Terminal()
		p.Stdout, p.SysProcAttr.Setctty, p.SysProcAttr.Ctty = device, true, 1
		return readAfter(screen, device)
	},
}

// outcome runs a command in an empty folder, and returns its status, its output, and the files that it has left.
func outcome(j *Job, to stream, words []string) map[string]string {
	j.Helper()
	j.Must(os.RemoveAll(j.Dir))
	j.Must(os.Mkdir(j.Dir, 0o777))
	p := j.Command(words...)
	arrived := to(j, p)
	r := p.Start().Wait()
	found := map[string]string{"status": fmt.Sprint(r.Status), "stdout": arrived(), "stderr": r.Stderr}
	if r.Status != 0 { // hpclog says what ended the program
		found["stderr"] = OwnWords(r.WithoutVerdict().Stderr)
	}
	entries, _ := os.ReadDir(j.Dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			found["file "+entry.Name()] = j.Read(entry.Name())
		}
	}
	return found
}

func TestEachKindOfProgramOnEachKindOfStreamIsAsBare(t *testing.T) {
	Need(t, "c++", "python3")
	t.Parallel()
	touchy := func(flags ...string) string { return Compile(t, "cc", Data("touchy.c"), flags...) }
	library := func(flags ...string) string { return touchy(append(flags, "-DPLUGIN", "-shared", "-fPIC")...) }
	plugin := func(flags ...string) string {
		return Compile(t, "c++", Data("reloaded.cpp"), slices.Concat(flags, []string{"-std=c++17", "-shared", "-fPIC"}, Shared())...)
	}
	const serial = "^weak 0, dlsym 0, plugin 0\n$"
	for name, c := range map[string]struct {
		command func() []string
		prints  string
	}{
		"thread sanitizer":  {func() []string { return []string{touchy("-fsanitize=thread"), "thread"} }, "from a thread"},
		"leak sanitizer":    {func() []string { return []string{touchy("-fsanitize=leak"), "thread"} }, "from a thread"},
		"address sanitizer": {func() []string { return []string{touchy("-fsanitize=address"), "thread"} }, "from a thread"},
		"large TLS":         {func() []string { return []string{touchy("-Wl,--no-as-needed", library("-DLARGE_TLS")), "thread"} }, "from a thread"},
		"small stack":       {func() []string { return []string{touchy(), "small_stack", "59000"} }, "it fits"},
		"optional MPI":      {func() []string { return []string{touchy(), "optional_mpi", library()} }, serial},
		"optional MPI behind a script": {func() []string {
			return []string{"sh", "-c", `"$@"; :`, "sh", touchy("-Wl,-z,now"), "optional_mpi", library()}
		}, serial},
		"optional MPI in Python": {func() []string {
			return []string{"python3", "-SIc", "import ctypes; print(hasattr(ctypes.CDLL(None), 'MPI_Init'))"}
		}, "False"},
		"reloaded plugin": {
			func() []string {
				return []string{touchy(), "reload", plugin("-DVERSION=1", "-O0"), plugin("-DVERSION=2"), plugin("-DVERSION=3")}
			},
			"^version 1\nversion 2\nversion 3\n$",
		},
		"seeks and syncs": {func() []string { return []string{touchy(), "stream"} }, "HEADER"},
		"file size limit": {func() []string { return []string{"sh", "-c", "ulimit -f 1; exec seq 400"} }, "^1\n2\n"},
	} {
		t.Run(name, func(t *testing.T) {
			j, command := NewJob(t, inAJob...), c.command()
			site := *j
			site.Dir = t.TempDir()
			switched := j.With(site.UnderSwitch().Env...)
			for kind, to := range streams {
				bare := outcome(j, to, command)
				if kind == "pipe" && (bare["status"] != "0" || !regexp.MustCompile(c.prints).MatchString(bare["stdout"])) {
					t.Fatalf("bare: %q", bare)
				}
				for _, flags := range []string{"", "--hang 5m", "--record all --hang 5m", "--trace all --output logs/"} {
					if got := outcome(j, to, slices.Concat([]string{Hpclog(), "run"}, strings.Fields(flags), command)); !maps.Equal(got, bare) {
						t.Errorf("to a %s with %q:\n%q\nbare:\n%q", kind, flags, got, bare)
					}
				}
				if testing.Short() && kind != "file" {
					continue
				}
				if got := outcome(switched, to, j.AsRank(command...)); !maps.Equal(got, bare) {
					t.Errorf("to a %s under the switch:\n%q\nbare:\n%q", kind, got, bare)
				}
			}
			if len(site.SiteFiles()) == 0 {
				t.Error("the switch has not wrapped it")
			}
		})
	}
}

func TestLinesThatRanksAppendToOneFileStayWhole(t *testing.T) {
	j := NewJob(t, "PMI_SIZE=4")
	for _, letter := range "abcd" {
		j.Write(string(letter), strings.Repeat(strings.Repeat(string(letter), 49999)+"\n", 100))
	}
	const script = `rm -f out; r=0; for c in a b c d; do PMI_RANK=$r "$@" dd if=$c bs=50000 status=none >>out & r=$((r + 1)); done; wait; sort -u out | wc -l; wc -l <out`
	for _, flag := range []string{"--hang=5m", "--capture"} {
		j.Once(j.Shell(script, Hpclog(), "run", flag, "--").Quiet().Stdout, "^4\n400\n$")
	}
}

func TestVerdictDoesNotTakeASharedFileForOneRanks(t *testing.T) {
	j := NewJob(t, inAJob...)
	j.Shell(`"$1" run --hang 5m sh -c 'echo cannot go on; exit 3' >own`, Hpclog()).Exits(3)
	j.Once(j.Run(Hpclog(), "why").Stdout, "it printed: cannot go on", "Last output of rank 0")
	j.Shell(`"$1" run --hang 5m sh -c 'echo cannot go on; exit 3' >>shared`, Hpclog()).Exits(3)
	j.Once(j.Run(Hpclog(), "why").Stdout, "a rank printed: cannot go on", "the file that rank 0 shares with others")
}

func TestFailedWriteUnderCaptureIsNoSuccess(t *testing.T) {
	j := NewJob(t)
	j.Shell(`"$1" run --capture -- echo lost >/dev/full`, Hpclog()).Exits(1).Says("output is lost: No space left")
	j.Once(j.Run(Hpclog(), "why").Exits(1).Stdout, "stdout could not be written: no space left")
	j.Shell(`ulimit -f 4000; exec "$1" run --capture --output log?level=warn -- yes >out`, Hpclog()).DiesOf(syscall.SIGXFSZ).Says("output is lost: File too large")
}

func TestPagerReadsItsKeysFromTheTerminal(t *testing.T) {
	Need(t, "more")
	j := NewJob(t, append(inAJob, "TERM=vt100")...)
	screen, device := j.Terminal()
	p := j.Command("sh", "-c", `seq 300 | "$0" run --hang 5m -- more`, Hpclog())
	p.Stdout, p.Stderr, p.SysProcAttr.Setctty, p.SysProcAttr.Ctty = device, device, true, 1
	p.Start()
	for shown, piece := "", make([]byte, 4096); !strings.Contains(shown, "--More--"); {
		n, err := screen.Read(piece)
		j.Must(err)
		shown += string(piece[:n])
	}
	_, _ = screen.WriteString("q")
	p.Wait().Exits(0)
}

func TestEndBySIGPIPEIsAsQuietAsBare(t *testing.T) {
	j := NewJob(t)
	const script = `("$@"; echo $? >status) | head -n 1; cat status`
	for _, flags := range []string{"", "--record all --hang 5m", "--drain true"} {
		r := j.Shell(script, slices.Concat([]string{Hpclog(), "run"}, strings.Fields(flags), []string{"yes"})...)
		j.Once(r.Stdout, "^y\n141\n$")
		j.Once(r.Stderr, `^(hpclog run: no drain.*\n)?$`)
	}
	j.Never(j.Cat("hpclog-logs").Stdout, `\[crash\]`, "flight")
	j.Once(j.Run(Hpclog(), "why").Exits(3).Stdout, "The job was stopped", "Note: SIGPIPE ended the program")

	// The other ranks of a job depend on this one.
	j.With(inAJob...).Shell(script, Hpclog(), "run", "--hang", "5m", "yes").Quiet()
	j.Once(j.Run(Hpclog(), "why").Exits(1).Stdout, `1\. Rank 0 .* killed by SIGPIPE`)
}
