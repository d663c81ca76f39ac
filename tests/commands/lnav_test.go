//go:build linux

package commands

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestLnavReadsTextAndJSON(t *testing.T) {
	Need(t, "lnav")
	j := NewJob(t, "TZ=UTC")
	j.Run("lnav", "-i", Built("share", "hpclog", "lnav.json")).Exits(0)
	j.With("HPCLOG_TRACE=solver,check", "PMI_RANK=1", "HPCLOG_OUTPUT=real/%r.log,real/%r.jsonl").Run(GoBuild(t, "tests/testdata/gofields")).Quiet()
	var levels string // newest first, as a node file may have them
	for i, level := range []string{"trace", "debug", "info", "warn", "error", "fatal"} {
		levels += textLine("a", (9-i)*1001e3, i, level, "an error")
	}
	j.Write("levels.log", levels)
	j.Shell("hpclog cat levels.log --format json >levels.jsonl").Exits(0)

	for table, c := range map[string]struct{ extension, step string }{
		"hpclog_text": {".log", "regexp_match('step=(\\d+)', fields)"},
		"hpclog_json": {".jsonl", "jget(fields, '/context.step')"},
	} {
		query := func(file, columns, rest string) string {
			sql := fmt.Sprintf(";SELECT %s FROM %s %s", columns, table, rest)
			_, rows, _ := strings.Cut(j.Run("lnav", "-n", "-c", sql, "-c", ":write-csv-to -", file+c.extension).Quiet().Stdout, "\n")
			return rows
		}
		j.Once(query("levels", "log_time, log_level, rank", ""), "^2026-12-25 16:00:04.004,fatal,5\n.*,error,4\n.*,warning,3\n.*,info,2\n.*,debug,1\n2026-12-25 16:00:09.009,trace,0\n$")
		j.Once(query("real/1", "channel, rank, file, line > 0, "+c.step+", log_body", "WHERE channel != 'hpclog' LIMIT 3 OFFSET 3"),
			`^solver,1,main.go,1,3,"?step.*\ncheck,1,main.go,1,.*,"diverged\n\s*at once.*\nsolver,1,main.go,1,4,"?step.*\n$`)
	}
}
