//go:build linux

package native

import (
	"os"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestGosRepeatedKeysHaveOneValueInEveryFormat(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=daily", "HPCLOG_OUTPUT=run.log,run.jsonl,run.hlog")
	j.Run(GoBuild(t, "tests/testdata/godaily")).Quiet()
	j.Times(12, j.Read("run.log"), `\tk=2\n`)
	j.Times(12, j.Read("run.jsonl"), `"fields":\{"k":2\}`)
	j.Times(2, j.Read("run.jsonl"), `"fields":\{"d":\{"k":2\},"n":\{"k":2\}\}`)
	for _, file := range []string{"run.log", "run.jsonl", "run.hlog"} {
		j.Times(12, j.Cat(file, "--field", "k=2").Exits(0).Stdout, `\tk=2\n`)
		j.Never(j.Cat(file).Exits(0).Stdout, `k=1`, `"k":1`)
	}
}

// A Go program cannot read libraries itself, unless it imports cgoexport.
func TestNativeCodeInAGoProgramIsDiagnosed(t *testing.T) {
	for _, c := range []struct {
		name, tags           string
		installed, diagnosed bool
	}{
		{"by_the_drain_beside_the_library", "", true, true},
		{"by_the_program_with_cgoexport", "cgoexport", false, true},
		{"in_the_loaders_words_without_either", "", false, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			j := NewJob(t, "PATH=/nowhere")
			j.Must(os.Link(GoBuild(t, "tests/testdata/gonative", "-tags="+c.tags), j.Path("app"))) // away from the tests' hpclog-drain
			library := Linked(t, "failing_load.c", "-shared", "-fPIC")
			if !c.installed {
				library = Compile(t, "cc", Data("failing_load.c"), append(Static(), "-shared", "-fPIC")...)
			}
			j.Run("./app", library).Exits(0)
			log := j.Read("run.log")
			j.Once(log, `Failed to load libnothing.so: cannot open.* cause="libnothing.so: .*_kind=load_failed`)
			if strings.Contains(log, " searched=") != c.diagnosed {
				t.Errorf("the log is:\n%s", log)
			}
		})
	}
}
