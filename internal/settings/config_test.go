package settings

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

func compile(environ ...string) (*Config, error) {
	origin := NewOrigin(environ, "/job", 42, nil)
	origin.Host = "n01"
	c, problems := Compile(origin)
	return c, errors.Join(problems...)
}

func TestRulesMatchASimpleModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	names := []string{"all", "sc", "sc.opencl", "sc.opencl.x", "scx", "mem"}
	for range 2000 {
		text, last := "", map[string]record.Level{}
		for range random.IntN(6) {
			name, level := names[random.IntN(len(names))], record.Level(random.IntN(6))
			last[name] = level
			item := map[record.Level]string{record.Trace: name, Off: "-" + name}[level]
			if item == "" {
				item = name + []string{"=", " = "}[random.IntN(2)] + level.String()
			}
			if random.IntN(2) == 0 {
				item = strings.ToUpper(item)
			}
			text += item + []string{",", ";", " ", ", ", "\r\n", ",,"}[random.IntN(6)]
		}
		c, err := compile(TraceVar + "=" + text)
		var again Rules
		if err = errors.Join(err, again.Add(c.Trace.String())); err != nil || !reflect.DeepEqual(again, c.Trace) {
			t.Fatalf("%q: %v; printed as %q", text, err, c.Trace)
		}
		for _, channel := range names[1:] {
			want := record.Warn
			for _, name := range names { // from general to specific
				if level, given := last[name]; given && (name == "all" || strings.HasPrefix(channel+".", name+".")) {
					want = level
				}
			}
			if got := c.Kept(channel); got != want || c.WriterRules().Level(channel, Off) != want {
				t.Fatalf("%q: %s is at %v, want %v", text, channel, got, want)
			}
		}
	}
}

func TestOutputPaths(t *testing.T) {
	for setting, want := range map[string]string{
		"run.log":                      "/job/run.r2.log text",
		"logs/%j/%h.%r.%p.100%%.JSONL": "/job/logs/a_b/n01.2.42.100%.JSONL json",
		"\t'/x/a b#c.%r.hlog' \r":      "/x/a b#c.2.hlog binary",
		`a\,b.%p?format=JSON`:          "/job/a,b.42 json",
		"~/logs/":                      "/home/u/logs/hpclog.r2.log text",
	} {
		c, err := compile("PMI_RANK=2", "SLURM_JOB_ID=a/b", "HOME=/home/u", OutputVar+"="+setting)
		if got := c.Outputs[0].Path + " " + map[bool]string{true: Text, false: c.Outputs[0].Format}[c.Outputs[0].Format == ""]; err != nil || got != want {
			t.Errorf("%q: got %q (%v), want %q", setting, got, err, want)
		}
	}
}

func TestOutputOptions(t *testing.T) {
	c, err := compile(OutputVar + "=a.log? Max_Size = 1.5 mb&max_files=5&max_age=7d&rotate=hourly&compress&level=Warning&channels=MEM+mpi")
	want := Output{
		Path: "/job/a.log", Filter: Filter{record.Warn, []string{"mem", "mpi"}},
		MaxBytes: 1500000, MaxFiles: 5, MaxAgeDays: 7, Every: time.Hour, Compress: true,
	}
	if err != nil || !reflect.DeepEqual(c.Outputs, []Output{want}) {
		t.Errorf("got %+v (%v)", c.Outputs, err)
	}
}

func TestBadItemsAreNamed(t *testing.T) {
	many := ""
	for i := range 100 {
		many += fmt.Sprint("c", i, ",")
	}
	for setting, want := range map[string]string{
		"TRACE=1": `"1": not a channel`, "TRACE=-a=info": "not both", "TRACE=" + many: "more than 63 channels",
		"TRACE=" + strings.Repeat("x", 1<<20): "longer than", "RANKS=7-4": `"7-4"`, "BUFFER=1,5MB": "not a size", "BUFFER=2GiB": "outside",
		"ON_FULL=block=5": "not a duration", "OUTPUT=a,a": "named twice", "OUTPUT=a.%x": "unknown placeholder", "OUTPUT=?level=warn": "without an output",
		"OUTPUT=stdout?format=binary": "only for files", "OUTPUT=a?max_age=5h": "whole number of days", "OUTPUT=a?pattern={mgs}": `"{mgs}"`,
		"OUTPUT=a.json?pattern={msg}": "only for text", "OUTPUT=a.log.GZ": "does not make it compressed",
	} {
		name, _, _ := strings.Cut(setting, "=")
		if _, err := compile("HPCLOG_" + setting); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "HPCLOG_"+name+": ") {
			t.Errorf("%.40s: got %.200v, want %q", setting, err, want)
		}
	}
}

func TestHints(t *testing.T) {
	for name, want := range map[string]string{
		"memory": `"mem"`, "mip": `"mpi"`, "slover": `"solver"`, "time": `"solver.time"`, "solver": "", "solver.later": "", "unrelated": "", "io": "", "critical": `level "error"`,
	} {
		c, _ := compile(TraceVar + "=" + name)
		if got := strings.Join(c.Hints([]string{"Solver.Time"}), ""); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestShellWordsQuoteWhatAShellWouldRead(t *testing.T) {
	if got, want := ShellWords([]string{"./a", "", "it's $(x)"}), `./a '' 'it'\''s $(x)'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{"a=info,-b", "logs/%r.log?max_size=1MB&pattern={msg}", "x://h/p?a=b", "0,4-7", "block=5m", "1MiB"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var environ []string
		for _, v := range Variables {
			environ = append(environ, v.Name+"="+text)
		}
		c, _ := compile(environ...)
		c.Hints(nil)
		if len(c.Outputs) == 0 || len(c.WriterRules()) > 128 || c.RingBytes&(c.RingBytes-1) != 0 || c.Wait <= 0 {
			t.Errorf("unusable settings: %+v", c)
		}
	})
}

func TestSettingsThatHardlyDoWhatWasMeantGetAMessage(t *testing.T) {
	for setting, want := range map[string]string{
		"TRACE=true": "write all", "TRACE= ON\r": "write all", "RECORD=yes": "write all", "TRACE=mem,solver:info": "did you mean solver=info?",
		"LEVEL=debug": "go in HPCLOG_TRACE", "LOG_FILE=x": "go in HPCLOG_OUTPUT", "trace=all": "did you mean HPCLOG_TRACE?", "OTHER=1": "no setting",
		"OUTPUT=a.log?max_files=3& Max_Size = 100": "is 100 bytes", "OUTPUT=a.log?max_size=2000,stderr": "write a unit", "OUTPUT=a?max_size=200B": "is 200 bytes",
		"TRACE=mesh::info,a:b,online": "", "ROOT=/opt/hpclog": "", "LIBDIR=/opt": "", "LEVEL=": "", "OUTPUT=a?max_size=8KB": "", "OUTPUT=a?max_size=1000000": "",
	} {
		if _, err := compile("HPCLOG_" + setting); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
	if err := CheckOptions(Origin{Output: "a.log?max_size=100"}); err != nil {
		t.Errorf("a doubt keeps a program from starting: %v", err)
	}
}
