//go:build linux

package tests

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
)

// bodies returns "level message<TAB>fields" of each text line.
func bodies(text string) (lines []string) {
	for _, match := range regexp.MustCompile(`(?m)^\[.*?\]\[(\w+)\] \[ .*? \] (.*)$`).FindAllStringSubmatch(text, -1) {
		lines = append(lines, match[1]+" "+match[2])
	}
	return lines
}

func TestEachKindOfStatement(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=test")
	out := j.run(linked(t, "statements.c"), "kinds").quiet().stdout
	j.equal("lines", bodies(out), []string{
		"warn if so",
		"error check 0\tfailed=\"n > 1\"",
		"info 100% event\ti=-1 u=18446744073709551615 d=0.1 b=true p=0x10 s=\"a b\" n=ab z=(null)",
		"debug bare", "info plain %s", "info plain event\tstep=3",
	})
	j.once(out, `\[ x.py:7 \] plain`, fmt.Sprintf(`\[ statements.c:%d \] if so`, lineOf(t, data("statements.c"), `"if %s"`)))
	when := j.parse(out)[0].Time
	if time.Since(when) < 0 || time.Since(when) > hangsAfter {
		t.Errorf("the first record is from %v", when)
	}
}

func TestSpansAndLimits(t *testing.T) {
	j := newJob(t, toFile...)
	j.run(linked(t, "statements.c"), "limits").quiet()
	log := j.log("run.log")
	for channel, want := range map[string][]string{
		"once":  {"call 0 ", "later records of this statement were held back 9"},
		"rare":  {"call 0 ", "later records of this statement were held back 9"},
		"every": {"call 0 ", "call 4 3", "call 8 3", "later records of this statement were held back 1"},
	} {
		var got []string
		for _, r := range log.on(channel) {
			got = append(got, r.Message+" "+field(r, "held_back"))
		}
		j.equal(channel, got, want)
	}
	j.counts(log.on("often"), "call", 10)
	if span := log.on("test"); len(span) != 2 || field(span[0], "span") != "begin" || number(field(span[1], "duration_ns")) < 20e6 {
		t.Errorf("span: %v", span)
	}
}

func TestFatalStatementsAbortAfterTheirRecordIsWritten(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=-off")
	j.start(linked(t, "statements.c"), "fatal").exited().diesOf(syscall.SIGABRT).says(`\[fatal\].* last words 1`)
	j.run(linked(t, "statements.c"), "failed_assert").diesOf(syscall.SIGABRT).says("last words 2\tfailed=\"n == 1\"")
}

func TestFormatsMatchSnprintf(t *testing.T) {
	for seed := range 3 {
		t.Run(fmt.Sprint("seed_", seed), func(t *testing.T) {
			j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=run.hlog")
			want := j.run(linked(t, "printf.c"), "random", fmt.Sprint(seed)).quiet().stdout
			j.equal("messages", j.log("run.hlog").on("test").messages(), strings.Split(strings.TrimSuffix(want, "\x00"), "\x00"))
		})
	}
}

func TestOddFormats(t *testing.T) {
	j := newJob(t, toFile...)
	j.run(linked(t, "statements.c", "-Wno-format-overflow"), "odd_formats").quiet()
	want := []string{"abc ab", "(null)|", "No such file or directory", "[%n refused] a%n", "1.50 wide c", "two 1"}
	j.equal("messages", j.log("run.log").on("test").messages(), slices.Repeat(want, 2))
}

func TestLongRecords(t *testing.T) {
	const limit = 256 << 10
	for _, size := range []int{limit, limit + 1, 10 << 20} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/run.log?max_size=10KB", "HPCLOG_BUFFER=4KiB")
			j.run(linked(t, "statements.c"), "long_string", fmt.Sprint(size)).quiet()
			text := strings.Repeat("x", limit)
			if size > limit {
				text += " [cut]"
			}
			j.equal("messages", j.log("logs").on("test").messages(), []string{text + "|0", text + "|1", text + "|2"})
		})
	}
}

func TestErrnoAndExitStatusStay(t *testing.T) {
	for name, env := range map[string][]string{
		"nothing_set": nil, "file": toFile, "small_ring": {"HPCLOG_TRACE=all", "HPCLOG_BUFFER=4KiB"},
		"no_drain": {"HPCLOG_TRACE=all", "HPCLOG_DRAIN=/nowhere"}, "bad_output": {"HPCLOG_TRACE=all", "HPCLOG_OUTPUT=/dev/full"},
	} {
		t.Run(name, func(t *testing.T) { newJob(t, env...).run(linked(t, "statements.c"), "keeps_errno").exits(7) })
	}
}

func TestNothingEnabledLeavesNoTrace(t *testing.T) {
	j := newJob(t)
	p := j.start(linked(t, "statements.c"), "untouched").paused(1)
	files, _ := os.ReadDir(j.dir)
	if len(j.drains())+len(j.journalPaths())+len(files) > 0 {
		t.Errorf("drains %v, journals %v, files %v", j.drains(), j.journalPaths(), files)
	}
	if out := p.wait().quiet().stdout; out != "paused\n" {
		t.Errorf("stdout: %q", out)
	}
}

func TestLoggingAddsNoThreadChildHandlerOrDescriptor(t *testing.T) {
	j := newJob(t, toFile...)
	j.run(linked(t, "statements.c"), "untouched").quiet()
	j.counts(j.log("run.log"), "record", 100)
}

func TestHeadersAreStrictlyValid(t *testing.T) {
	for compiler, standards := range map[string][]string{"gcc": {"c99", "c17"}, "clang": {"c99", "c17"}, "g++": {"c++11", "c++20"}, "clang++": {"c++11", "c++20"}} {
		for _, standard := range standards {
			t.Run(compiler+"_"+standard, func(t *testing.T) {
				j := newJob(t, "HPCLOG_TRACE=test=info")
				flags := []string{"-std=" + standard, "-pedantic-errors", "-Wshadow", "-Wconversion", "-Wundef", "-Wformat=2"}
				if strings.HasSuffix(compiler, "++") {
					flags = append(flags, "-Wold-style-cast", "-Wno-deprecated")
				}
				out := j.run(compile(t, compiler, data("header.c"), append(flags, shared()...)...)).quiet().stdout
				j.equal("messages", j.parse(out).messages(), []string{"span", "info text", "warn", "once", "every", "at most", "bare", "event", "span"})
				out = j.run(compile(t, compiler, data("gpu_headers.c"), slices.Concat(flags, shared(), []string{"-I" + data("mock_cuda"), "-lOpenCL"})...)).quiet().stdout
				j.equal("messages", j.parse(out).messages(), []string{"(host): print", "(host): warn 1"})
			})
		}
	}
}

func TestMinLevelCompilesStatementsOut(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=all")
	program := linked(t, "header.c", "-DHPCLOG_MIN_LEVEL=HPCLOG_LEVEL_WARN")
	j.equal("messages", j.parse(j.run(program).quiet().stdout).messages(), []string{"warn"})
}

func TestMisuseDoesNotCompile(t *testing.T) {
	t.Parallel()
	for misuse, compiles := range map[string]bool{
		`HPCLOG_INFO("a", "%d", 1)`: true, `HPCLOG_INFO(argv[0], "x")`: false, `HPCLOG_INFO("a", argv[0])`: false,
		`HPCLOG_INFO("a", "%s", 1)`: false, `HPCLOG_EVENT("a", argc, "x")`: false,
	} {
		out, err := exec.Command("cc", "-fsyntax-only", "-Werror=format", "-I"+built("include"), "-DMISUSE="+misuse, data("header.c")).CombinedOutput()
		if (err == nil) != compiles {
			t.Errorf("%s: %v\n%s", misuse, err, out)
		}
	}
}

func TestLibraryExportsWhatTheHeaderDeclares(t *testing.T) {
	j := newJob(t)
	header := j.run("cat", built("include", "hpclog.h"), built("include", "hpclog_gpu.h")).quiet().stdout
	names := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			if !strings.HasPrefix(match[1], "hpclog_private_") {
				found = append(found, match[1])
			}
		}
		return slices.Sorted(slices.Values(found))
	}
	declared := names(`(?m)^HPCLOG_API_ .*?(\w+)\(`, header)
	j.equal("shared symbols", names(` [TDB] (\w+)@@HPCLOG_`, j.run("nm", "-D", built("lib", "libhpclog.so")).stdout), declared)
	j.equal("static symbols", names(` [TDB] (\w+)`, j.run("nm", built("lib", "libhpclog.a")).stdout), declared)
	j.once(j.run("readelf", "-d", built("lib", "libhpclog.so")).stdout, `soname: \[libhpclog.so.0\]`)
	j.once(j.run(hpclog(), "--version").stdout, regexp.MustCompile(`HPCLOG_VERSION "(.*)"`).FindStringSubmatch(header)[1])
}

func TestGoAndNativeCodeShareOneStream(t *testing.T) {
	for name, env := range map[string][]string{"native_code_is_quiet_before": nil, "native_code_has_a_drain_before": {"HPCLOG_TRACE=all"}} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, env...)
			out := j.run(goBuild(t, "tests/testdata/mixed"), linked(t, "plugin.c", "-shared", "-fPIC")).quiet().stdout
			j.counts(j.log("run.log"), "record", 30000)
			if outside := slices.Sorted(slices.Values(j.parse(out).numbered("record"))); env != nil && !slices.Equal(outside, []int{-6, -5, -4, -3, -2, -1}) {
				t.Errorf("before Start and after Close: %v", outside)
			}
		})
	}
}

func TestExamples(t *testing.T) {
	example := func(path string) string { return filepath.Join(repository, "examples", path) }
	t.Run("cpp-span", func(t *testing.T) {
		j := newJob(t, "HPCLOG_TRACE=mesh")
		out := j.run(compile(t, "c++", example("cpp-span/span.cpp"), shared()...)).quiet().stdout
		j.times(3, out, "refine\tspan=begin\n.*now \\d+000 cells\n.*refine\tspan=end duration_ns=\\d+\n")
		j.once(out, "mass is not conserved: 1500\n", "held_back=2")
	})
	t.Run("fortran", func(t *testing.T) {
		j := newJob(t, "HPCLOG_TRACE=newton")
		flags := append([]string{"-std=f2008", "-fcheck=all", "-JOUTDIR", example("fortran/newton.F90")}, shared()...)
		out := j.run(compile(t, "gfortran", built("include", "hpclog.f90"), flags...)).quiet().stdout
		j.times(4, out, `\[ newton.F90:14 \] step done`)
		j.once(out, "step=1 x=1.5\n", "finished\tmethod=Newton converged=true root=1.4142135\n")
	})
	t.Run("c-shared", func(t *testing.T) {
		j := newJob(t, "HPCLOG_TRACE=all")
		folder := filepath.Dir(product(t, "libmesh.so", "go", "build", "-buildmode=c-shared", "-o", "OUT", "./examples/c-shared"))
		host := compile(t, "cc", example("c-shared/host/host.c"), "-I"+folder, "-I"+built("include"), "-L"+folder, "-Wl,-rpath,"+folder, "-lmesh")
		j.equal("messages", j.parse(j.run(host).quiet().stdout).messages(), []string{"refining", "now 200 cells", "refining", "now 400 cells"})
	})
	t.Run("custom-sink", func(t *testing.T) {
		j := newJob(t)
		r := j.run(goBuild(t, "examples/custom-sink")).exits(0)
		j.once(r.stdout, `^warnings: map\[step too large:2\]\n$`)
		j.times(2, r.stderr, "step done", "step too large")
	})
	t.Run("custom-drain", func(t *testing.T) {
		j := newJob(t, "HPCLOG_TRACE=all", "PMI_RANK=3")
		j.with("HPCLOG_DRAIN="+goBuild(t, "examples/custom-drain"), "HPCLOG_OUTPUT=run.log,csv://"+j.path("run.%r.csv?level=warn")).
			run(linked(t, "lives.c"), "warn", "100").quiet()
		j.times(100, j.read("run.3.csv"), "\n", `Z,3,test,warn,warning \d+\n`)
		j.counts(j.log("run.r3.log").where(func(r sinks.Record) bool { return r.Level == sinks.Info }), "record", 100)
	})
}
