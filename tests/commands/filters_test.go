//go:build linux

package commands

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// logSteps has two ranks of gofields run twice, into a folder for each format.
func logSteps(j *Job) {
	j.With("HPCLOG_TRACE=all", "HPCLOG_OUTPUT=text/run.log,json/run.jsonl,binary/run.hlog").
		Shell(`for id in 41 42; do for rank in 0 1; do SLURM_JOB_ID=$id PMI_RANK=$rank "$1"; done; done`, GoBuild(j.T, "tests/testdata/gofields")).Quiet()
}

// steps names each record by its rank, and its step or channel.
func steps(j *Job, output string) string {
	var names []string
	for _, r := range j.Parse(output) {
		if step := Field(r, "context.step"); step != "" {
			r.Channel = step
		}
		names = append(names, fmt.Sprint(r.Rank, ":", r.Channel))
	}
	return strings.Join(names, " ")
}

func TestCatFindsTheSameInEveryFormat(t *testing.T) {
	j := NewJob(t)
	logSteps(j)
	warning := fmt.Sprint("gofields/main.go:", LineOf(t, Data("gofields/main.go"), "diverged"))
	for _, folder := range []string{"text", "json", "binary"} {
		cat := func(flags string) Result { return j.Cat(strings.Fields(folder + " " + flags)...) }
		for flags, want := range map[string]string{
			"--field residual=nan":                             "1:3 1:3",
			"--run 42 --field residual=inf":                    "1:4",
			"--run -2 --field took>1ms":                        "0:3 0:4 1:3 1:4",
			"--run 1 --field wait_ns<=400us -r 0":              "0:0 0:1",
			"--run 1 --field cg.rounds=20 --field cg.took<1ms": "0:2 1:2",
			"--run 1 --field context.step=1":                   "0:1 1:1",
			"--run 2 --place x.c --place " + warning:           "1:check",
			"--run 2 -v -c solver,hpclog":                      "1:check",
			"-l warn -B 2 -A 1 -n 1":                           "1:2 1:3 1:check 1:4",
			"--run 1 -c solver --field residual=nan -C 1":      "1:2 1:3 1:4",
			"--run 1 -c solver -n 2":                           "1:3 1:4",
		} {
			if got := steps(j, cat(flags).Exits(0).Stdout); got != want {
				t.Errorf("%s %s: got %q, want %q", folder, flags, got, want)
			}
		}
		cat("--field residual>1").Exits(0).Says(`"residual" is NaN in some records.* --field residual=nan finds them`)
		cat("--field took>1").Exits(0).Says(`"took" is a duration in some records: give 1 a unit`)
		cat("--field residaul -g nowhere").Exits(0).Says(`no record has the field "residaul": the nearest is "residual"`)
		j.Once(cat("-c -hpclog --count-by statement").Quiet().Stdout, `^20  main.go:\d+  solver  step\n 2  main.go:\d+  check   diverged\n$`)
		j.Once(cat("-c -hpclog --run 41 --count-by rank --format json").Quiet().Stdout, `^{"count":6,"rank":1}\n{"count":5,"rank":0}\n$`)
		j.Once(j.Shell(`cat $1/* | hpclog cat --run 2 -l warn -B 1 --format csv`, folder).Quiet().Stdout,
			`^time,level,channel,rank,host,pid,tid,file,line,kind,msg,context.step,residual,took_ns,wait_ns,mesh.name,cg.rounds,cg.took_ns,fields.rank\n`+
				`.*Z,info,solver,1,.*,,step,3,NaN,1200000,1200000,'=wing,30,1200000,\n.*,"diverged\nat once",,,,,,,,-7\n$`)
	}
	j.Cat("text", "--run", "7").Exits(1).Says(`there is no run "7"`, "\nhpclog cat: 2: .*42")
	j.Shell(`mv binary hpclog-logs; hpclog cat --run -1 -l warn </dev/null | grep -c diverged | grep -qx 1`).Quiet()
}

func TestCatRefusesWhatMakesNoSense(t *testing.T) {
	j := NewJob(t)
	j.Write("run.log", textLine("a", 1, 0, "info", "m"))
	for flags, want := range map[string]string{
		"-v": "say what to match", "-C 1": "say what to match", "-g m -B -1": "negative", "--place a.c:x": "is not a place", "--field x>nan": "write x=nan",
		"--field step=>1": "write step>=1",
		"--count-by file": "choose rank, statement", "--count-by rank -f": "leave out", "--format csv -f": "cannot follow", "-g m -A 1 --format perfetto": "leave out",
	} {
		j.Cat(strings.Fields("run.log " + flags)...).Exits(2).Says(want)
	}
}

func TestCatLooksIntoADictOfPython(t *testing.T) {
	Need(t, "python3")
	j := NewJob(t, PythonPath(), "HPCLOG_OUTPUT=run.log")
	j.Run("python3", "-B", "-c", `import logging, hpclog
logging.basicConfig(handlers=[hpclog.Handler()])
for loss in 0.5, float("nan"): logging.warning("%s", loss, extra={"train": {"loss": loss}})`).Quiet()
	j.Equal("messages", j.Parse(j.Cat("run.log", "--field", "train.loss=NaN").Quiet().Stdout).Messages(), []string{"nan"})
}

func TestCatFoldsContextAndItsTailNamesEveryRank(t *testing.T) {
	j := NewJob(t)
	for rank := range 4 {
		j.Write(fmt.Sprintf("logs/%d.log", rank), textLine("a", rank, rank, "info", "first")+textLine("a", 10+rank, rank, "info", "before")+textLine("a", 20+rank, rank, "error", "bad"))
	}
	j.Once(j.Cat("logs", "--fold", "-l", "error", "-B", "1").Quiet().Stdout, `^.*\[r0-3\].* before\n.*\[r0-3\].* bad\n$`)
	j.Once(j.Cat("logs", "--fold", "--tail", "1").Quiet().Stdout, `^.*\[r0-3\].* bad\n$`)

	screen, device := j.Terminal()
	p := j.With("NO_COLOR=1").Command(Hpclog(), "cat", "logs", "-r", "0,1", "-g", "bad", "-B", "1")
	p.Stdout = device
	p.Start().Wait().Quiet()
	_, _ = device.WriteString("$")
	var shown []byte
	for chunk := make([]byte, 4096); !strings.HasSuffix(string(shown), "$"); {
		n, err := screen.Read(chunk)
		j.Must(err)
		shown = append(shown, chunk[:n]...)
	}
	j.Once(string(shown), `^.*r0.* before\s+.*r0.* bad\s+--\s+.*r1.* before\s+.*r1.* bad\s+\$$`)
}

func TestCatFollowsOneRunWithContextFromItsLastMatchOn(t *testing.T) {
	j := NewJob(t)
	line := func(micros, rank int, body string) string { return textLine("a", micros, rank, "info", body) }
	start := func(micros, rank int, job string) string {
		return textLine("hpclog", micros, rank, "info", fmt.Sprintf("start\tjob=%q batch=true host=n pid=%d _kind=start", job, 100+rank))
	}
	j.Write("logs/0.log", start(1, 0, "41")+line(2, 0, "x")+line(3, 0, "hit 1")+line(4, 0, "x")+line(5, 0, "a")+line(6, 0, "hit 2")+line(7, 0, "b")+line(8, 0, "c"))
	j.Write("logs/1.log", start(9, 1, "42")+line(10, 1, "hit of another job"))
	follower := j.Start(Hpclog(), "cat", "logs", "-f", "--run", "41", "-g", "hit", "-C", "1", "-n", "1")
	j.Eventually("it has printed", func() bool { return strings.Contains(Contents(follower.Out), "] b\n") })
	j.Shell(`printf %s "$1" >>logs/1.log; printf %s "$2" >>logs/0.log`, line(11, 1, "hit of another job"), line(12, 0, "hit 3")).Quiet()
	j.Eventually("it has followed", func() bool { return strings.Contains(Contents(follower.Out), "hit 3") })
	j.Write("logs/2.log", start(13, 2, "42")+line(14, 2, "hit of another job"))
	j.Write("logs/3.log", start(15, 3, "41")+line(16, 3, "hit 4"))
	j.Eventually("it has found the new rank", func() bool { return strings.Contains(Contents(follower.Out), "hit 4") })
	j.Must(follower.Process.Signal(syscall.SIGTERM))
	j.Equal("messages", j.Parse(follower.Wait().Quiet().Stdout).Messages(), []string{"a", "hit 2", "b", "c", "hit 3", "start", "hit 4"})
}

func TestPatternTakesATimeFormatAndNamedFields(t *testing.T) {
	j := NewJob(t)
	const output = "stdout?pattern=[{time:%Y-%m-%d %H:%M:%S,%e}] {field:context.step}/{field:cg.rounds} {message}&channels=solver"
	r := j.Run(Hpclog(), "run", "--trace", "all", "--output", output, "--", GoBuild(t, "tests/testdata/gofields")).Quiet()
	j.Times(5, r.Stdout, `(?m)^\[20\d\d-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}\] \d/\d+ step$`)
	j.Once(r.Stdout, "] 4/40 step\n")
}
