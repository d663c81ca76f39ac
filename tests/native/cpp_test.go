//go:build linux

package native

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestModernStatements(t *testing.T) {
	once := []string{
		"info solve\tn=3 by=cg! span=begin", "info step 0007 residual 1.235e-03 by cg", "info 100% {plain}", "debug c   multi c",
		"info true 0.1 0.1 -3 buffer (null) 0x0 5 3", "trace within a stream", "info **cell 1** (1,2) 4 2", "warn 2.50 1.5 x|{}", "error cg",
		"info strings\ts=cg v=multi e=\"\"", "info printf cg 1",
		"info 12.5% done by cg\tn=3", "info no braces\tn=4", "info 100% {} {{", `info {} is printf's beside 1, as is {"a":  2}`, "info i%stride 1 is 2.5%complete", "info {0: 1} c%", "debug 01.500 [0x0]",
		"error cg is odd\tby=cg failed=\"info < 0\"", "info every cg\tok=true", "info at most 1", "info event cg\tcg=1", "info event {}\tn=1", "info stream",
		"warn scope\tspan=begin", "trace at run time\tlevel=0", "debug at run time\tlevel=1", "info at run time\tlevel=2", "warn at run time\tlevel=3",
		"error at run time\tlevel=4", "fatal at run time\tlevel=5", "fatal at run time\tlevel=6", "debug level 1\tby=0.5",
		"error 2\tfailed=\"info < 0\" by=\"cg outside\"", "warn scope\tspan=end", "info in a lambda 1", "info in a lambda cg", "info solve\tspan=end",
	}
	strict := []string{"-pedantic-errors", "-Wshadow", "-Wconversion", "-Wundef", "-Wformat=2", "-Wold-style-cast"}
	builds := [][]string{{"g++", "-std=c++17", "-O2", "-Wuseless-cast", "-Wsuggest-attribute=format"}, {"clang++", "-std=c++17", "-O0", "-fno-exceptions", "-Wcomma"}, {"g++", "-std=c++20", "-O0"}, {"clang++", "-std=c++20", "-O2"}}
	for _, build := range builds[:Scaled(2, 4)] {
		t.Run(strings.Join(build, ""), func(t *testing.T) {
			j := NewJob(t, "HPCLOG_TRACE=test", "HPCLOG_OUTPUT=stdout,run.hlog")
			program := Compile(t, build[0], Data("modern.cpp"), slices.Concat(build[1:], strict, Shared())...)
			out := j.Run(program).Quiet().Stdout
			j.Equal("lines", bodies(regexp.MustCompile(` duration_ns=\d+`).ReplaceAllString(out, "")), slices.Concat(once, once))
			j.Equal("lines from the binary log", []string{j.Cat("run.hlog", "--channel", "test").Quiet().Stdout}, []string{out})
			j.Times(2, out, fmt.Sprintf(`\[ modern.cpp:%d \] step`, LineOf(t, Data("modern.cpp"), "step {:04}")))
			j.Once(j.Run(program, "words").DiesOf(syscall.SIGABRT).Stdout, `\[fatal\].* last words\n`)
			j.Times(2, j.With("HPCLOG_DRAIN=./none").Run(program).Exits(0).Stderr, `\[warn\].* 2.5 1.5 x\|\{\}\n`, `\[error\].* cg\n`, `\[error\].* 2\tfailed="info < 0" by="cg outside"\n`)
		})
	}
}

func TestWrongFormatsAndStringsDoNotCompile(t *testing.T) {
	t.Parallel()
	Need(t, "c++")
	// One run of the compiler reports them all.
	misuses := map[string]string{
		`HPCLOG_FMT_INFO("a", "{} {}", 1)`:              "failed: .*needs more arguments",
		`HPCLOG_FMT_TRACE("a", "{}", 1, 2)`:             "failed: .*does not use all arguments",
		`HPCLOG_FMT_INFO("a", "{0} {}", 1, 2)`:          "failed: .*must number all",
		`HPCLOG_FMT_INFO("a", "a } b")`:                 "failed: .*lone brace",
		`HPCLOG_FMT_INFO("a", "{:d}", name)`:            "failed: .*does not suit",
		`HPCLOG_FMT_INFO("a", "{}", mesh::Mute{})`:      "failed: .*neither std::format nor an operator<<",
		`HPCLOG_FMT_INFO("a", argv[0])`:                 "argv. is not a constant",
		`HPCLOG_INFO("a", "{}", HPCLOG_INT("k", 1), 2)`: "failed: .*fields must come after",
		`HPCLOG_INFO("a", "%d", 1, HPCLOG_INT("k", 1))`: "failed: .*fields go with",
		`HPCLOG_INFO(buffer, "x")`:                      `buffer\). is not a constant`,
		`HPCLOG_INFO(mesh::view.substr(0, 2), "x")`:     "error: .*must_end_with_a_zero",
		`HPCLOG_INFO("a", "%s", name)`:                  `printable_<std::\S*basic_string<char>`,
		`HPCLOG_CHECK(argc, "a", "%s", part)`:           "printable_<std::basic_string_view<char>",
		`HPCLOG_ONCE("a", 2, "%p", std::vector<int>())`: "printable_<std::vector<int>",
	}
	var statements string
	for misuse := range misuses {
		statements += misuse + ";"
	}
	for _, level := range []string{"-O0", "-O2"}[:Scaled(1, 2)] {
		out, _ := exec.Command("g++", "-std=c++17", level, "-w", "-fsyntax-only", "-DHPCLOG_MIN_LEVEL=1", "-I"+Built("include"), "-DMISUSE="+statements, Data("modern.cpp")).CombinedOutput()
		for misuse, complaint := range misuses {
			if !regexp.MustCompile(complaint).Match(out) {
				t.Errorf("%s: no error with %q in:\n%s", misuse, complaint, Clip(string(out)))
			}
		}
	}
}

// sameAsReference runs formats.cpp. Its binary log is formatted by the reader, and its text by the drain's quick encoder.
func sameAsReference(j *Job, program string, rounds int) {
	if verdicts := j.With("HPCLOG_TRACE=test", "HPCLOG_OUTPUT=run.hlog,run.jsonl?max_size=1GB").Run(program, fmt.Sprint(rounds)).Quiet().Stdout; verdicts != "" {
		j.Errorf("the compiler's check and the reference disagree:\n%s", Clip(verdicts))
	}
	for _, name := range []string{"run.hlog", "run.jsonl"} {
		log, wrong := j.ReadLog(name).On("test"), 0
		if len(log) < 3*5*rounds {
			j.Errorf("%s has only %d records", name, len(log))
		}
		for three := range slices.Chunk(log, 3) {
			if want := Field(three[2], "text"); (three[0].Message != want || three[1].Message != want) && wrong < 20 {
				j.Errorf("%s: %s gives %q and %q, want %q", name, Field(three[2], "format"), three[0].Message, three[1].Message, want)
				wrong++
			}
		}
	}
}

func TestRangesDurationsAndDumpsMatchSpdlog(t *testing.T) {
	j := NewJob(t)
	NeedFile(t, "/usr/include/spdlog/fmt/bin_to_hex.h")
	program := Compile(t, "c++", Data("composites.cpp"), append(Shared(), "-std=c++17", "-O0", "-DSPDLOG_FMT_EXTERNAL", "-lfmt")...)
	sameAsReference(j, program, 10)
	j.With("HPCLOG_TRACE=odd", "HPCLOG_OUTPUT=odd/run.hlog").Run(program).Quiet()
	j.Once(j.Run(Hpclog(), "why", "odd").Stdout, `first NaN at composites.cpp:\d+: residuals \[1, nan\]`)
	log := j.Parse(j.With("HPCLOG_TRACE=long").Run(program).Quiet().Stdout)
	j.Once(strings.Join(log.Messages(), "|"), `^\[(0\.5, ){1000}[0., 5]*0\.5,  \[cut\]\|`, `\|( 07){1000}[ 07]* \[cut\]$`)
}

func TestFormatsMatchFmt(t *testing.T) {
	j := NewJob(t)
	NeedFile(t, "/usr/include/fmt/format.h")
	sameAsReference(j, Compile(t, "c++", Data("formats.cpp"), append(Shared(), "-std=c++17", "-O0")...), Scaled(2000, 10000))
}
