//go:build linux

package native

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpclog/hpclog/sinks"

	. "github.com/hpclog/hpclog/tests/harness"
)

// bodies returns "level message<TAB>fields" of each text line.
func bodies(text string) (lines []string) {
	for _, match := range regexp.MustCompile(`(?m)^\[.*?\]\[(\w+)\] \[ .*? \] (.*)$`).FindAllStringSubmatch(text, -1) {
		lines = append(lines, match[1]+" "+match[2])
	}
	return lines
}

func TestEachKindOfStatement(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=test")
	out := j.Run(Linked(t, "statements.c"), "kinds").Quiet().Stdout
	j.Equal("lines", bodies(out), []string{
		"warn if so",
		"error check 0\tfailed=\"n > 1\"",
		"info 100% event\ti=-1 u=18446744073709551615 d=0.1 b=true p=0x10 s=\"a b\" n=ab z=(null)",
		"debug bare", "info plain %s", "info plain event\tstep=3",
	})
	j.Once(out, `\[ x.py:7 \] plain`, fmt.Sprintf(`\[ statements.c:%d \] if so`, LineOf(t, Data("statements.c"), `"if %s"`)))
	when := j.Parse(out)[0].Time
	if time.Since(when) < 0 || time.Since(when) > HangsAfter {
		t.Errorf("the first record is from %v", when)
	}
}

func TestSpansAndLimits(t *testing.T) {
	j := NewJob(t, ToFile...)
	j.Run(Linked(t, "statements.c"), "limits").Quiet()
	hasSpanAndLimits(j, j.ReadLog("run.log"))
}

func hasSpanAndLimits(j *Job, log Records) {
	for channel, want := range map[string][]string{
		"once":  {"call 0 ", "later records of this statement were held back 9"},
		"rare":  {"call 0 ", "later records of this statement were held back 9"},
		"every": {"call 0 ", "call 4 3", "call 8 3", "later records of this statement were held back 1"},
	} {
		var got []string
		for _, r := range log.On(channel) {
			got = append(got, r.Message+" "+Field(r, "held_back"))
		}
		j.Equal(channel, got, want)
	}
	j.Counts(log.On("often"), "call", 10)
	if span := log.On("test"); len(span) != 2 || Field(span[0], "span") != "begin" || Number(Field(span[1], "duration_ns")) < 20e6 {
		j.Errorf("span: %v", span)
	}
}

func TestFatalStatementsAbortAfterTheirRecordIsWritten(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=-off")
	j.Start(Linked(t, "statements.c"), "fatal").Exited().DiesOf(syscall.SIGABRT).Says(`\[fatal\].* last words 1`)
	j.Run(Linked(t, "statements.c"), "failed_assert").DiesOf(syscall.SIGABRT).Says("last words 2\tfailed=\"n == 1\"")
}

func TestStandardLogFatalShowsItsMessage(t *testing.T) {
	j := NewJob(t)
	for _, variant := range []string{"0", "1", "2", "3"} {
		out := j.Run(GoProgram(t), "standard_log", variant).Exits(1).Stderr
		j.Equal("lines", bodies(out), []string{"error -1 cells", "fatal cannot open mesh"})
	}
	line := LineOf(t, Data("goprogram/main.go"), "the last words")
	j.With(ToFile...).Run(GoProgram(t), "standard_log", "2").Exits(1)
	j.Once(j.Read("run.log"), `\[info\] \[ main.go:\d+ \] only info\n`, fmt.Sprintf(`\[fatal\] \[ main.go:%d \] cannot open mesh\n.* end\t.*\n$`, line))
}

func TestFormatsMatchSnprintf(t *testing.T) {
	for seed := range 3 {
		t.Run(fmt.Sprint("seed_", seed), func(t *testing.T) {
			j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=run.hlog")
			want := j.Run(Linked(t, "printf.c"), "random", fmt.Sprint(seed)).Quiet().Stdout
			j.Equal("messages", j.ReadLog("run.hlog").On("test").Messages(), strings.Split(strings.TrimSuffix(want, "\x00"), "\x00"))
		})
	}
}

func TestOddFormats(t *testing.T) {
	j := NewJob(t, ToFile...)
	j.Run(Linked(t, "statements.c", "-Wno-format-overflow"), "odd_formats").Quiet()
	want := []string{"abc ab", "(null)|", "No such file or directory", "[%n refused] a%n", "1.50 wide c", "two 1"}
	j.Equal("messages", j.ReadLog("run.log").On("test").Messages(), slices.Repeat(want, 2))
}

func TestLongRecords(t *testing.T) {
	const limit = 256 << 10
	for _, size := range []int{limit, limit + 1, 10 << 20} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/run.log?max_size=10KB", "HPCLOG_BUFFER=4KiB")
			j.Run(Linked(t, "statements.c"), "long_string", fmt.Sprint(size)).Quiet()
			text := strings.Repeat("x", limit)
			if size > limit {
				text += " [cut]"
			}
			j.Equal("messages", j.ReadLog("logs").On("test").Messages(), []string{text + "|0", text + "|1", text + "|2"})
		})
	}
}

func TestErrnoAndExitStatusStay(t *testing.T) {
	for name, env := range map[string][]string{
		"nothing_set": nil, "file": ToFile, "small_ring": {"HPCLOG_TRACE=all", "HPCLOG_BUFFER=4KiB"},
		"no_drain": {"HPCLOG_TRACE=all", "HPCLOG_DRAIN=/nowhere"}, "bad_output": {"HPCLOG_TRACE=all", "HPCLOG_OUTPUT=/dev/full"},
	} {
		t.Run(name, func(t *testing.T) { NewJob(t, env...).Run(Linked(t, "statements.c"), "keeps_errno").Exits(7) })
	}
}

func TestNothingEnabledLeavesNoTrace(t *testing.T) {
	j := NewJob(t)
	p := j.Start(Linked(t, "statements.c"), "untouched").Paused(1)
	files, _ := os.ReadDir(j.Dir)
	if len(j.Drains())+len(j.JournalPaths())+len(files) > 0 {
		t.Errorf("drains %v, journals %v, files %v", j.Drains(), j.JournalPaths(), files)
	}
	if out := p.Wait().Quiet().Stdout; out != "paused\n" {
		t.Errorf("stdout: %q", out)
	}
}

func TestLoggingAddsNoThreadChildHandlerOrDescriptor(t *testing.T) {
	j := NewJob(t, ToFile...)
	j.Run(Linked(t, "statements.c"), "untouched").Quiet()
	j.Counts(j.ReadLog("run.log"), "record", 100)
}

func TestHeadersAreStrictlyValid(t *testing.T) {
	for compiler, standards := range map[string][]string{"gcc": {"c99", "c17"}, "clang": {"c99", "c17"}, "g++": {"c++11", "c++20"}, "clang++": {"c++11", "c++20"}} {
		for _, standard := range standards[:Scaled(1, 2)] {
			t.Run(compiler+"_"+standard, func(t *testing.T) {
				j := NewJob(t, "HPCLOG_TRACE=test=info")
				flags := []string{"-std=" + standard, "-pedantic-errors", "-Wshadow", "-Wconversion", "-Wundef", "-Wformat=2"}
				if strings.HasSuffix(compiler, "++") {
					flags = append(flags, "-Wold-style-cast", "-Wno-deprecated")
				}
				out := j.Run(Compile(t, compiler, Data("header.c"), append(flags, Shared()...)...)).Quiet().Stdout
				j.Equal("messages", j.Parse(out).Messages(), []string{"span", "info text", "warn", "once", "every", "at most", "bare", "event", "span"})
				out = j.Run(Compile(t, compiler, Data("gpu_headers.c"), slices.Concat(flags, Shared(), []string{"-I" + Data("mock_cuda"), "-lOpenCL"})...)).Quiet().Stdout
				j.Equal("messages", j.Parse(out).Messages(), []string{"(host): print", "(host): warn 1"})
			})
		}
	}
}

func TestMinLevelCompilesStatementsOut(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all")
	program := Linked(t, "header.c", "-DHPCLOG_MIN_LEVEL=HPCLOG_LEVEL_WARN")
	j.Equal("messages", j.Parse(j.Run(program).Quiet().Stdout).Messages(), []string{"warn"})
}

func TestMisuseDoesNotCompile(t *testing.T) {
	t.Parallel()
	for misuse, compiles := range map[string]bool{
		`HPCLOG_INFO("a", "%d", 1)`: true, `HPCLOG_INFO(argv[0], "x")`: false, `HPCLOG_INFO("a", argv[0])`: false,
		`HPCLOG_INFO("a", "%s", 1)`: false, `HPCLOG_EVENT("a", argc, "x")`: false,
	} {
		out, err := exec.Command("cc", "-fsyntax-only", "-Werror=format", "-I"+Built("include"), "-DMISUSE="+misuse, Data("header.c")).CombinedOutput()
		if (err == nil) != compiles {
			t.Errorf("%s: %v\n%s", misuse, err, out)
		}
	}
}

func TestLibraryExportsWhatTheHeaderDeclares(t *testing.T) {
	j := NewJob(t)
	header := j.Run("cat", Built("include", "hpclog.h"), Built("include", "hpclog_inline.h"), Built("include", "hpclog_gpu.h")).Quiet().Stdout
	names := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			if !strings.HasPrefix(match[1], "hpclog_private_") {
				found = append(found, match[1])
			}
		}
		return slices.Sorted(slices.Values(found))
	}
	declared := names(`(?m)^(?:extern )?HPCLOG_API_ .*?(\w+)[(\[]`, header)
	j.Equal("shared symbols", names(` [TDB] (\w+)@@HPCLOG_`, j.Run("nm", "-D", Built("lib", "libhpclog.so")).Stdout), declared)
	j.Equal("static symbols", names(` [TDB] (\w+)`, j.Run("nm", Built("lib", "libhpclog.a")).Stdout), declared)
	j.Once(j.Run("readelf", "-d", Built("lib", "libhpclog.so")).Stdout, `soname: \[libhpclog.so.0\]`)
	j.Once(j.Run(Hpclog(), "--version").Stdout, regexp.MustCompile(`HPCLOG_VERSION "(.*)"`).FindStringSubmatch(header)[1])
}

func TestGoAndNativeCodeShareOneStream(t *testing.T) {
	for name, env := range map[string][]string{"native_code_is_quiet_before": nil, "native_code_has_a_drain_before": {"HPCLOG_TRACE=all"}} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t, env...)
			out := j.Run(GoBuild(t, "tests/testdata/mixed"), Linked(t, "plugin.c", "-shared", "-fPIC")).Quiet().Stdout
			j.Counts(j.ReadLog("run.log"), "record", 30000)
			if outside := slices.Sorted(slices.Values(j.Parse(out).Numbered("record"))); env != nil && !slices.Equal(outside, []int{-6, -5, -4, -3, -2, -1}) {
				t.Errorf("before Start and after Close: %v", outside)
			}
		})
	}
}

func TestExamples(t *testing.T) {
	example := func(path string) string { return filepath.Join(Repository, "examples", path) }
	t.Run("c-shared", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_TRACE=all")
		folder := filepath.Dir(Product(t, "libmesh.so", "go", "build", "-trimpath", "-buildmode=c-shared", "-o", "OUT", "./examples/c-shared"))
		host := Compile(t, "cc", example("c-shared/host/host.c"), "-I"+folder, "-I"+Built("include"), "-L"+folder, "-Wl,-rpath,"+folder, "-lmesh")
		j.Equal("messages", j.Parse(j.Run(host).Quiet().Stdout).Messages(), []string{"refining", "now 200 cells", "refining", "now 400 cells"})
	})
	t.Run("custom-sink", func(t *testing.T) {
		j := NewJob(t)
		r := j.Run(GoBuild(t, "examples/custom-sink")).Exits(0)
		j.Once(r.Stdout, `^warnings: map\[step too large:2\]\n$`)
		j.Times(2, r.Stderr, "step done", "step too large")
	})
	t.Run("custom-drain", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_TRACE=all", "PMI_RANK=3")
		j.With("HPCLOG_DRAIN="+GoBuild(t, "examples/custom-drain"), "HPCLOG_OUTPUT=run.log,csv://"+j.Path("run.%r.csv?level=warn")).
			Run(Linked(t, "lives.c"), "warn", "100").Quiet()
		j.Times(100, j.Read("run.3.csv"), "\n", `Z,3,test,warn,warning \d+\n`)
		j.Counts(j.ReadLog("run.r3.log").Where(func(r sinks.Record) bool { return r.Level == sinks.Info }), "record", 100)
	})
}
