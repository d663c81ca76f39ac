//go:build linux

package install

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// blocks returns a page's examples in one language.
func blocks(t *testing.T, page, language string) []string {
	t.Helper()
	return Captures(t, page, "(?s)```"+language+"\n(.*?)```")
}

func TestManualsNativeExamplesRun(t *testing.T) {
	Need(t, "c++")
	j := NewJob(t, "PREFIX="+BuildFolder, "HPCLOG_TRACE=all")
	body := func(statements []string) string {
		return "#include <hpclog.h>\nint main() { int i = 7, n = 1; double dt = 2, limit = 1, *grid = &dt;\n" + strings.Join(statements, ";\n") + ";\n}\n"
	}
	const page = "docs/native.md"
	j.Write("app.cpp", body(Captures(t, page, "`(HPCLOG_[A-Z_]+\\(.*?\\))`")))
	j.Once(j.Shell(`c++ app.cpp "$@" && ./a.out`, Shared()...).Quiet().Stdout, "step done\tstep=7", `\[warn\].* dt 2\n.*step done`)
	j.Write("app.c", blocks(t, "README.md", "c")[0])
	for _, block := range blocks(t, page, "sh") {
		for command := range strings.Lines(block) {
			j.Once(j.Shell("rm -f a.out; "+command+"./a.out").Quiet().Stdout, "step 2 residual")
		}
	}
}

func TestManualsExamplesInOtherLanguagesRun(t *testing.T) {
	Need(t, "gfortran", "c++", "python3")
	j := NewJob(t, "PREFIX="+BuildFolder, PythonPath())
	j.Write("app.cpp", blocks(t, "docs/cpp.md", "cpp")[0])
	j.Once(j.Shell(`c++ -std=c++17 app.cpp "$@" && ./a.out`, Shared()...).Quiet().Stdout, "solve\tby=cg span=begin\n.* residual 1.250e-03 by cg\tdt=0.5 step=7\n")

	j.Write("app.py", blocks(t, "docs/python.md", "python")[0])
	j.Once(j.Shell("python3 app.py").Quiet().Stdout, `\[ app.py:7 \] step 7\tresidual=0.5\n`)

	j.Write("app.c", "#include <hpclog.h>\nint main(void) {\n"+blocks(t, "docs/settings.md", "c")[0]+`HPCLOG_INFO("solver", "step"); }`)
	j.Once(j.Shell(`cc app.c "$@" && ./a.out && cat logs/*`, Shared()...).Quiet().Stdout, `\] step\n`)

	const page = "docs/fortran.md"
	compileAndRun := blocks(t, page, "sh")[0] + "./a.out"
	j.Write("app.F90", blocks(t, page, "fortran")[0])
	_, shown, _ := strings.Cut(blocks(t, page, "text")[0], "[info]")
	j.Once(j.Shell(compileAndRun).Quiet().Stdout, regexp.QuoteMeta(shown))
	j.Write("app.F90", "#include \"hpclog.fh\"\nuse hpclog\ntype(hpclog_span) :: s\ni = 7\ndt = 2\n"+strings.Join(Captures(t, page, "`(HPCLOG_[A-Z_]+\\(.*?\\))`"), "\n")+"\nend\n")
	j.Once(j.With("HPCLOG_TRACE=all").Shell(compileAndRun).Quiet().Stdout, "dt=2\n", "span=end")
}

func TestManualsGoExampleRuns(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=solver")
	j.Write("main.go", "package main\n"+blocks(t, "docs/go.md", "go")[0])
	Develop(t, "", "go", "build", "-trimpath", "-o", j.Path("app"), j.Path("main.go"))
	j.Once(j.Run("./app").Quiet().Stdout, "step done\tstep=1 residual=0.5")
}

func TestManualsCommandsRun(t *testing.T) {
	j := NewJob(t)
	j.Shell(`cc -shared -o libbackend.so -xc /dev/null`).Quiet()
	for rank := range 5 {
		j.Write(fmt.Sprintf("logs/%d.log", rank), fmt.Sprintf("[solver][2026-01-01T00:00:00.000000Z][r%d t1][info] [ a.c:1 ] step\tresidual=%[1]d000.5\n"+
			"[solver][2026-01-01T00:00:01.000000Z][r%[1]d t1][warn] [ a.c:2 ] slow\n", rank))
	}
	j.Shell(`cp -r logs yesterday; cp -r logs today`).Quiet()
	live := j.With("HPCLOG_RECORD=all", "HPCLOG_OUTPUT=live.log").Start(Linked(t, "lives.c"), "two_halves", "10").Paused(1)
	pid := fmt.Sprint(live.Process.Pid)
	// For each command of the page: what to run after it, and what both must print.
	outcomes := map[string][2]string{
		`hpclog cat logs --level warn --fold`:                                  {"", `^\[solver\]\S+\[r0-4\]\[warn\] \[ a.c:2 \] slow\n$`},
		`hpclog cat logs --rank 0,4-7 --channel solver --field 'residual>1e3'`: {"", `^\[solver\].*\[r4 .*residual=4000.5\n$`},
		`hpclog cat -f logs`:                                                {" >out & until grep -q 'r4.*slow' out; do sleep 0.01; done; kill $!; cat out", `r4 t1\]\[warn`},
		`hpclog cat logs --format perfetto > trace.json`:                    {"; jq -r '.traceEvents[].name' trace.json | sort -u", `(?m)^slow$`},
		`hpclog cat logs --level warn -B 1`:                                 {"", `(?m)r4 .* step\tresidual=4000.5\n.*r4 .* slow$`},
		`hpclog cat logs --count-by statement`:                              {"", "^" + regexp.QuoteMeta(blocks(t, "docs/commands.md", "text")[0]) + "$"},
		`hpclog cat logs --field residual --format csv`:                     {"", `^time,.*,msg,residual\n(.*,step,\d+.5\n){5}$`},
		`hpclog diff yesterday today`:                                       {"; echo status $?", `status 0\n$`},
		`hpclog why logs`:                                                   {" || echo $?", `(?s)The outcome is unknown.*\n3\n`},
		`hpclog report logs -o report.html`:                                 {"; cat report.html", `(?i)^<!doctype html>`},
		`hpclog jobs logs --since 2026-01-01 --outcome failed,hung,unknown`: {"", `(?m)^ID +USER .*\n.* 2026-01-01T00:00:00Z +unknown `},
		`hpclog jobs logs --count-by cause --format csv`:                    {"", `^cause,jobs,lost,.*\nnone,1,0,`},
		`hpclog doctor`:                                                     {"", `drain +\S+/hpclog-drain`},
		`hpclog doctor ./libbackend.so`:                                     {"", `libbackend.so loads`},
		`hpclog ps`:                                                         {"", `(?m)^ *` + pid + ` .*two_halves`},
		`hpclog stacks`:                                                     {"", `blocked in read of a pipe, for \S+ at its other end\n`},
		`hpclog set --trace solver=debug 37730`:                             {"; hpclog ps", `solver=debug`},
		`hpclog set --record all --all`:                                     {"; hpclog ps", `solver=debug +all`},
		`hpclog dump --all`:                                                 {"; cat live.flight.log", `record 4\n`},
	}
	commands := Captures(t, "docs/commands.md", `(?m)^(hpclog .*)$`)
	j.Equal("the page's commands", slices.Sorted(slices.Values(commands)), slices.Sorted(maps.Keys(outcomes)))
	for _, command := range commands {
		j.Once(j.RunBeside("sh", "-ec", strings.ReplaceAll(command, "37730", pid)+outcomes[command][0]).Exits(0).Stdout, outcomes[command][1])
	}
	live.Resume().Wait().Quiet()
}

func TestManualsRecipeComparesLAMMPS(t *testing.T) {
	j := NewJob(t)
	for _, folder := range []string{"good", "again"} {
		j.Melt(Hpclog(), "run", "--capture", "--output", folder+"/%n.log", "--")
	}
	recipe := Captures(t, "docs/diff.md", `(?m)^(hpclog diff good again .*)$`)[0]
	j.Once(j.Shell(recipe).Quiet().Stdout, "The runs are the same")
	j.Once(j.Shell(`sed -i -E 's/( 100 +1\.)/\19/' again/*.log; `+recipe).Exits(1).Stdout, `B: \[stdout\] +100 +1.9`)
}

func TestManualsOutputSettingWorks(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all")
	setting := Captures(t, "docs/settings.md", `(?m)^(HPCLOG_OUTPUT=.*)$`)[0]
	j.Never(j.Shell(setting+` "$1" warn 1`, Linked(t, "lives.c")).Exits(0).Says("warning 0").Stderr, `\[info\]|\[hpclog\]`)
	host, _ := os.Hostname()
	j.Counts(j.ReadLog("logs/run."+host+".jsonl"), "warning", 1)
}

func TestManualsLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(Repository, "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(Repository, "README.md")) {
		text, _ := os.ReadFile(page)
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(string(text), -1) {
			target, err := text, error(nil)
			if link[1] != "" {
				target, err = os.ReadFile(filepath.Join(filepath.Dir(page), link[1]))
			}
			if err != nil || link[2] != "" && !regexp.MustCompile(`(?im)^#+ `+strings.ReplaceAll(link[2], "-", "[ ,-]+")+"$").Match(target) {
				t.Errorf("%s: %s leads nowhere", page, link[0])
			}
		}
	}
}
