//go:build linux

package jobs

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/site"
)

const awkward = "=cmd(\"a,b\")\n\t\x1b[2J"

func printed(t *testing.T, o Options) string {
	t.Helper()
	job := func(id string, user, day int, outcome judge.Outcome, cause, nodes, suspects string) site.Listed {
		began := time.Date(2026, 1, day, 23, 0, 0, 0, time.UTC)
		return site.Listed{Job: site.Job{
			ID: id, User: user, Command: awkward, Outcome: outcome, Cause: cause, Began: began, Ended: began.Add(2 * time.Hour),
			Nodes: strings.Fields(nodes), Suspects: strings.Fields(suspects), CPUSeconds: float64(day), CoreSeconds: 4,
		}}
	}
	view, err := o.Check()
	if err != nil {
		return err.Error()
	}
	var out strings.Builder
	if err := view.Print(&out, []site.Listed{
		job("1", 0, 1, judge.Succeeded, "", "a b", ""), job("2", 61234, 2, judge.Failed, "node", "a b c", "c"),
		job("3", 61234, 3, judge.Hung, "deadlock", "a", ""), job("4", 0, 4, judge.Running, "", "b", ""),
	}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFilters(t *testing.T) {
	for want, o := range map[string]Options{
		"ID1234": {}, "ID234": {Since: "2026-01-03"}, "ID1": {Until: "2026-01-02"}, "ID14": {Users: []string{" root"}},
		"ID23": {Outcomes: []string{"Failed", " hung"}}, "ID3": {Users: []string{"61234"}, Outcomes: []string{"hung"}}, "ID": {Users: []string{"5"}},
	} {
		ids := ""
		for line := range strings.Lines(printed(t, o)) {
			ids += strings.Fields(line)[0]
		}
		if ids != want {
			t.Errorf("%+v gives %s", o, ids)
		}
	}
}

func TestCounts(t *testing.T) {
	for by, want := range map[string]string{
		"cause": "cause,jobs,lost,node_hours,lost_hours,efficiency\nnode,1,1,6,6,0.5\ndeadlock,1,1,2,2,0.75\nnone,2,0,6,0,0.625\n",
		"node":  "node,jobs,lost,node_hours,lost_hours,suspected\nc,1,1,2,2,1\na,3,2,6,4,0\nb,3,1,6,2,0\n",
		"user":  "user,jobs,lost,node_hours,lost_hours,efficiency\n61234,2,2,8,8,0.625\nroot,2,0,6,0,0.625\n",
	} {
		if got := printed(t, Options{CountBy: by, Format: "CSV"}); got != want {
			t.Errorf("by %s:\n%s", by, got)
		}
	}
}

func TestCommandStaysText(t *testing.T) {
	if text := printed(t, Options{}); strings.Count(text, "\n") != 5 || strings.ContainsAny(text, "\x1b\t") {
		t.Errorf("%q", text)
	}
	rows, err := csv.NewReader(strings.NewReader(printed(t, Options{Format: "csv"}))).ReadAll()
	if err != nil || len(rows) != 5 || rows[0][11] != "command" || !strings.HasPrefix(rows[1][11], `'=cmd("a,b")`) {
		t.Errorf("%q, %v", rows, err)
	}
	var first struct{ Command string }
	if err := json.NewDecoder(strings.NewReader(printed(t, Options{Format: "json"}))).Decode(&first); err != nil || first.Command != awkward {
		t.Errorf("%q, %v", first, err)
	}
}

func TestEachWrongFlagIsNamed(t *testing.T) {
	got := printed(t, Options{Since: "then", CountBy: "rack", Format: "xml", Users: []string{"-no-such"}, Outcomes: []string{"bad"}})
	for _, flag := range []string{"--since: ", "--count-by: ", "--format: ", "--user: ", "--outcome: "} {
		if !strings.Contains(got, flag) {
			t.Errorf("%s is not in:\n%s", flag, got)
		}
	}
}
