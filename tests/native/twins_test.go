//go:build linux

package native

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	. "github.com/hpclog/hpclog/tests/harness"
)

// A few decisions are made both by the C library and in Go. The tests here want the same answers.

func TestChannelsMatchTheSameRulesInCAndGo(t *testing.T) {
	j, random := NewJob(t), rand.New(rand.NewPCG(1, 1))
	parts := []string{"a", "A", "b", ".", ".", "_", " ", "=", "]", "\t", "\x7f", "é", "É", "\u00a0", "\u200b", "\u3000", "\ufffd", "😀", "\U000f0000",
		"\xff", "\x80", "\xc3", "\xe2\x80", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xf8\x88\x80\x80", strings.Repeat("long", 31)}
	for range 10 {
		var channels, rules []string
		for range 300 {
			var name string
			for range random.IntN(5) {
				name += parts[random.IntN(len(parts))]
			}
			channels = append(channels, name, name+".child")
			// A user names a channel as its records show it.
			if rule := fmt.Sprint(record.CleanChannel(name), "=", record.Level(random.IntN(5))); len(rules) < 60 && new(settings.Rules).Add(rule) == nil {
				rules = append(rules, rule)
			}
		}
		trace := "HPCLOG_TRACE=" + strings.Join(rules, ",")
		config, _ := settings.Compile(settings.NewOrigin([]string{trace}, j.Dir, 1, nil))
		var want []string
		for _, channel := range channels {
			want = append(want, fmt.Sprint(int(config.Kept(record.CleanChannel(channel)))))
		}
		got := strings.Fields(j.With(trace, "HPCLOG_OUTPUT=/dev/null").Run(append([]string{Linked(t, "lives.c"), "kept_levels"}, channels...)...).Exits(0).Stdout)
		for i, channel := range channels {
			if got[i] != want[i] {
				t.Fatalf("%q: C keeps level %s and Go %s, under %q", channel, got[i], want[i], trace)
			}
		}
	}
}

func TestRankIsTheSameWithAndWithoutADrain(t *testing.T) {
	j := NewJob(t, "RANK=1", "SLURM_PROCID=2")
	cases := []string{"PMI_RANK=x", "PMI_RANK=-1"}
	for name, requires := range settings.RankVariables {
		cases = append(cases, name+"=7 "+requires+"=job")
	}
	for _, env := range cases {
		job := j.With(strings.Fields(strings.TrimSuffix(env, " =job"))...)
		rankIn := func(drain string) int {
			return j.Parse(job.With(drain).Run(Linked(t, "lives.c"), "warn", "1").Stderr).On("test")[0].Rank
		}
		if inGo, inC := rankIn("HPCLOG_DRAIN="), rankIn("HPCLOG_DRAIN=/nowhere"); inGo != inC {
			t.Errorf("%s: rank %d, and %d without a drain", env, inGo, inC)
		}
	}
}

func TestDrainIsFoundInTheSameOrderByCAndGo(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=/dev/null")
	j.Shell(`mkdir -p tree/app && cp "$1" "$2"/lib/libhpclog.so* tree/app`, GoProgram(t), BuildFolder).Quiet()
	// Each of these says where it is, and becomes the real drain.
	places := []string{"tree/bin", "tree/app", "first", "second"}
	for _, place := range append(places, "relative") {
		j.Write(place+"/hpclog-drain", fmt.Sprintf("#!/bin/sh\necho %s >'%s'\nexec '%s' \"$@\"\n", place, j.Path("found"), Built("bin", "hpclog-drain")))
	}
	j.Write("folder/hpclog-drain/file", "")
	searching := j.With("LD_LIBRARY_PATH="+j.Path("tree/app"), "PATH=relative:"+j.Path("folder")+":"+j.Path("first")+":"+j.Path("second"))
	finds := func(want string) {
		t.Helper()
		for _, program := range []string{Linked(t, "lives.c", "-Wl,--enable-new-dtags"), j.Path("tree/app/goprogram")} {
			j.Write("found", "")
			searching.Run(program, "count", "1").Quiet()
			j.Eventually("a drain has started", func() bool { return j.Read("found") != "" })
			if got := j.Read("found"); got != want+"\n" {
				t.Errorf("%s finds %q, want %q", program, got, want)
			}
		}
	}
	if stranger := j.Path("tree/bin/hpclog-drain"); os.Chown(stranger, 4242, 4242) == nil { // only root can
		finds("tree/app")
		j.Must(os.Chown(stranger, 0, 0))
	}
	for _, place := range places {
		finds(place)
		j.Must(os.Remove(j.Path(place + "/hpclog-drain")))
	}
}
