//go:build linux

package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func captures(t *testing.T, page, pattern string) (found []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(repository, page))
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("%s has no %s (%v)", page, pattern, err)
	}
	return found
}

// blocks returns a page's examples in one language.
func blocks(t *testing.T, page, language string) []string {
	t.Helper()
	return captures(t, page, "(?s)```"+language+"\n(.*?)```")
}

func TestManualsNativeExamplesRun(t *testing.T) {
	need(t, "gfortran", "c++")
	j := newJob(t, "PREFIX="+build, "HPCLOG_TRACE=all")
	body := func(statements []string) string {
		return "#include <hpclog.h>\nint main() { int i = 7, n = 1; double dt = 2, limit = 1, *grid = &dt;\n" + strings.Join(statements, ";\n") + ";\n}\n"
	}
	const page = "docs/native.md"
	j.write("app.cpp", body(captures(t, page, "`(HPCLOG_[A-Z_]+\\(.*?\\))`")))
	j.once(j.shell(`c++ app.cpp "$@" && ./a.out`, shared()...).quiet().stdout, "step done\tstep=7", `\[warn\].* dt 2\n.*step done`)
	j.write("app.c", blocks(t, "README.md", "c")[0])
	j.write("app.F90", "integer :: i = 7\nreal :: r = 0.5\n")
	use, call, _ := strings.Cut(blocks(t, page, "fortran")[0], "\n")
	j.write("app.F90", use+"\n"+j.read("app.F90")+call+"end\n")
	for _, block := range blocks(t, page, "sh") {
		for command := range strings.Lines(block) {
			j.once(j.shell("rm -f a.out; "+command+"./a.out").quiet().stdout, "step 2 residual|step=7 residual=0.5")
		}
	}
}

func TestManualsGoExampleRuns(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=solver")
	j.write("main.go", "package main\n"+blocks(t, "docs/go.md", "go")[0])
	develop(t, "", "go", "build", "-o", j.path("app"), j.path("main.go"))
	j.once(j.run("./app").quiet().stdout, "step done\tstep=1 residual=0.5")
}

func TestManualsCommandsRun(t *testing.T) {
	j := newJob(t)
	j.with("HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/").run(goBuild(t, "examples/go-solver")).quiet()
	commands := captures(t, "docs/commands.md", `(?m)^(hpclog (?:cat|why|report) logs.*)$`)
	for _, command := range commands {
		if !strings.Contains(command, "otlp") { // that needs a collector
			j.shell(command).exits(0)
		}
	}
	for _, setting := range captures(t, "docs/settings.md", `(?m)^(HPCLOG_\w+=.*)$`) {
		j.shell(setting + " hpclog run -- true").quiet()
	}
}

func TestManualsLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(repository, "README.md")) {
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
