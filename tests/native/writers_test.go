//go:build linux

package native

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/sinks"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestInlineWriterLogsWhatTheLibraryDoes(t *testing.T) {
	for _, compiler := range []string{"gcc", "clang++", "clang", "g++"}[:Scaled(2, 4)] {
		t.Run(compiler, func(t *testing.T) {
			j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=stdout?pattern={level} {line} {msg}")
			build := func(flags ...string) string {
				flags = append(flags, "-Wno-deprecated", "-Wno-unknown-warning-option", "-Wno-format-overflow", "-Wl,--wrap=hpclog_site_event")
				return Compile(t, compiler, Data("inline.c"), append(flags, Shared()...)...)
			}
			inlined, calling := build("-O2"), build("-O2", "-DHPCLOG_NO_INLINE")
			for seed, buffer := range []string{"1MiB", "4KiB"} {
				j := j.With("HPCLOG_BUFFER=" + buffer)
				got, want := j.Run(inlined, fmt.Sprint(seed)).Exits(0), j.Run(calling, fmt.Sprint(seed)).Exits(0).Says("2000 of 2000")
				j.Equal("records", strings.Split(got.Stdout, "\n"), strings.Split(want.Stdout, "\n"))
				j.Times(1000, got.Stdout, " nothing")
				if calls := Number(regexp.MustCompile(`\d+`).FindString(got.Stderr)); buffer == "1MiB" && calls > 100 {
					t.Errorf("the writer is not inline: %s", got.Stderr)
				}
			}
		})
	}
}

func TestInlineWriterKeepsTheFormatCheck(t *testing.T) {
	j := NewJob(t)
	for _, compiler := range []string{"gcc", "clang", "g++ -x c++", "clang++ -x c++"} {
		j.Shell(compiler+` -O2 -fsyntax-only -Werror=format -I"$1" '-DMISUSE=HPCLOG_INFO("a", "%s", 1)' "$2"`, Built("include"), Data("header.c")).Exits(1).Says(`(?s)^.*-W(error=)?format.*$`)
	}
}

func TestInlineWriterCompilesWithUnusualFlags(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=stdout?pattern={msg}")
	for _, compiler := range []string{"gcc -fopenmp -foffload=disable", "g++ -masm=intel -fPIC -flto", "clang -masm=intel"} {
		words := strings.Fields(compiler + " -O2 -w -Wl,--wrap=hpclog_site_event")
		if strings.Contains(compiler, "intel") && runtime.GOARCH != "amd64" {
			continue
		}
		j.Times(1000, j.Run(Compile(t, words[0], Data("inline.c"), append(words[1:], Shared()...)...), "1").Exits(0).Stdout, "nothing")
	}
}

// The kernel keeps time by the counter here, so a file stands in for one that does not.
func TestStatementsWithoutTheCycleCounter(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=stdout?pattern={msg}")
	j.Write("clock", "kvm-clock\n")
	out := j.Isolated("", `mount --bind clock /sys/devices/system/clocksource/clocksource0/current_clocksource && exec "$1" thrice`, Linked(t, "flight.c")).Quiet().Stdout
	j.Times(3, out, `(?m)^record \d$`, `(?m)^event\t`)
	j.Once(out, "limited")
}

func TestSpansFollowAChangeFromRecordedToTraced(t *testing.T) {
	j := NewJob(t, "HPCLOG_RECORD=all", "HPCLOG_OUTPUT=run.log")
	p := j.Start(Linked(t, "flight.c"), "spans").Paused(1)
	j.RunBeside(Hpclog(), "set", "--trace", "test", fmt.Sprint(p.Process.Pid)).Quiet()
	p.Wait().Quiet()
	j.Times(3, j.Read("run.log"), "span=begin", "span=end")
}

func TestNamesAtRunTime(t *testing.T) {
	t.Parallel()
	t.Run("count_by_their_text", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_TRACE=test=info", "HPCLOG_OUTPUT=stdout?pattern={channel} {file}:{line} {msg}")
		var want strings.Builder
		for i := range 5000 {
			if value := map[bool]string{false: fmt.Sprint(i), true: "text"}[i%7 == 0]; i%11 != 0 {
				fmt.Fprintf(&want, "test.%d f%d.py:%d message\tk%d=%s\n", i%2, i%3, i%13, i%5, value)
			}
		}
		j.Equal("records", strings.Split(j.Run(Linked(t, "named.c"), "reused_buffers", "5000").Quiet().Stdout, "\n"), strings.Split(want.String(), "\n"))
	})
	t.Run("defined_once", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_TRACE=test", "HPCLOG_OUTPUT=logs/run.hlog")
		j.Run(Linked(t, "named.c"), "define", "3").Quiet()
		var got []string
		for _, r := range j.ReadLog("logs").Where(func(r sinks.Record) bool { return r.Channel != "hpclog" }) {
			got = append(got, fmt.Sprint(r.File, " ", r.Function, " ", r.Message, " ", Field(r, "step")))
		}
		j.Equal("records", got, []string{"a.py solve cut 0", "a.py solve cut 1", "a.py solve cut 2", "a.py solve another kind 0.5", "a.py solve child -1"})
	})
	t.Run("beyond_the_room_for_sites", func(t *testing.T) {
		j := NewJob(t, ToFile...)
		j.Run(Linked(t, "named.c"), "endless_names").Quiet()
		log := j.ReadLog("run.log").On("test")
		j.Counts(log, "record", 3)
		if right := log.Where(func(r sinks.Record) bool { return Field(r, r.Message) != "" }); len(right) != 40000 {
			t.Errorf("%d records have their own key", len(right))
		}
	})
}

func TestFortranStringsEndAtBlanksOrAZero(t *testing.T) {
	Need(t, "gfortran")
	j := NewJob(t, "HPCLOG_TRACE=test", "HPCLOG_OUTPUT=stdout?pattern={channel} {file} {msg}")
	j.Write("ends.f90", `use hpclog
do i = 1, 2
  call hpclog_write("test  ", HPCLOG_LEVEL_INFO, "blanks  ", [hpclog_field("key ", "a b  "), &
    hpclog_field("long", repeat("x", 300))], "a.f90 ")
  call hpclog_write("test"//char(0)//"junk", HPCLOG_LEVEL_INFO, "zero"//char(0)//"junk")
end do
end
`)
	out := j.Shell(`gfortran "$@" && ./a.out`, append([]string{Built("include", "hpclog.f90"), "ends.f90"}, Shared()...)...).Quiet().Stdout
	j.Times(2, out, `(?m)^test a.f90 blanks\tkey="a b" long="x{250} \[cut\]"$`, `(?m)^test  zero$`)
}
