//go:build linux

package commands

import (
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestCatKeepsContextWithinARunAndKnowsTextFromFields(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all")
	j.Write("app.c", `#include <hpclog.h>
int main(int n, char **words) { HPCLOG_WARN("a", "begin %s", words[1]); HPCLOG_INFO("a", "step %d", 17); HPCLOG_WARN("a", "done %s", words[1]); }`)
	j.Shell(`cc app.c "$@"`, Shared()...).Quiet()
	for _, name := range []string{"one", "two"} {
		j.With("HPCLOG_OUTPUT=run.log,run.hlog,run.jsonl").Run("./a.out", name).Quiet()
	}
	for _, log := range []string{"run.log", "run.hlog", "run.jsonl"} {
		for _, flags := range [][]string{{"-c", "a"}, {"-c", "a", "-n", "1"}, {"-l", "warn"}, {}} {
			j.Never(j.Cat(append(flags, log, "-g", "^begin two", "-B", "5")...).Quiet().Stdout, " one", "step")
			j.Never(j.Cat(append(flags, log, "-g", "^done one", "-A", "5")...).Quiet().Stdout, "two")
		}
		j.Once(j.Cat(log, "-c", "a", "-g", "done two", "-B", "5").Quiet().Stdout, "^.* begin two\n.* step 17\n.* done two\n$")
		j.Cat(log, "--field", "step=17").Exits(0).Says(`only text in messages, so try --grep 'step 17\\b'`)
	}
}

func TestNoCopyOfAPipeOutlivesAKill(t *testing.T) {
	j := NewJob(t)
	j.Write("run.log", textLine("a", 1, 0, "info", "m"))
	// The pipe takes less than is written, so the command is copying by the time that head ends.
	j.Shell(`mkdir tmp; mkfifo pipe
for command in "cat - --run -1" "diff run.log -" "why -"; do
	TMPDIR=tmp hpclog $command <pipe &
	{ head -c 200000 /dev/zero; kill -9 $!; } >pipe
	wait $! || true
done 2>/dev/null; rmdir tmp`).Quiet()
}

func TestErrorNamesThePipeAndNotItsCopy(t *testing.T) {
	j := NewJob(t)
	j.Write("run.log", textLine("a", 1, 0, "info", "m"))
	j.Shell("mkfifo pipe").Quiet()
	for _, command := range []string{"cat --run -1", "diff run.log", "why", "report -o page.html"} {
		j.Shell("echo words | hpclog " + command + " -").Says(": stdin: is no hpclog log")
		j.Shell(": >pipe & hpclog " + command + " pipe").Says("found no records in pipe")
	}
	j.Once(j.Shell("echo words | hpclog why run.log -").Stdout, "stdin: is no hpclog log")
}
