package cat

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sink/hlog"
)

// usualAndRare returns four batches. Only the third is of rank 1, and has the statement at b.c:2 with its fields.
func usualAndRare() (batches [][]record.Event) {
	usual := record.New(record.Place{Channel: "usual", File: "a.c", Line: 1}, record.Info, "u", record.Int("step", 1))
	rare := record.New(record.Place{Channel: "rare", File: "b.c", Line: 2}, record.Info, "r", record.Int("residual", 2), record.Field{Key: "cg", Kind: value.JSON, Text: `{"rounds":3}`})
	for i, e := range []record.Event{usual, usual, rare, usual} {
		e.Process = &record.Process{Rank: []int{0, 0, 1, 0}[i], PID: 7}
		var batch []record.Event
		for n := range []int{1, 3000, 1, 3000}[i] {
			e.Time = began + int64(i*10000+n)*1000
			batch = append(batch, e)
		}
		batches = append(batches, batch)
	}
	return batches
}

func runOn(t *testing.T, data []byte, isPipe bool, o Options) (stdout, stderr string) {
	var out, problems strings.Builder
	path := filepath.Join(t.TempDir(), "run")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	if o.Format, o.Stdout, o.Stderr = "text", &out, &problems; isPipe {
		path, o.Stdin = "-", strings.NewReader(string(data))
	}
	if err := Run(t.Context(), []string{path}, o); err != nil {
		t.Error(err)
	}
	return out.String(), problems.String()
}

// A block that is read has its checksum checked, so a damaged one shows whether it was.
func TestFiltersPassOverBlocksByTheirIndex(t *testing.T) {
	var data []byte
	encoder := hlog.NewEncoder(false)
	for _, batch := range usualAndRare() {
		if data, _ = encoder.Encode(data, batch, 1<<30); len(batch) > 1 {
			data[len(data)-hlog.SealBytes-1] ^= 1
		}
	}
	if _, stderr := runOn(t, data, false, Options{}); !strings.Contains(stderr, "2 damaged blocks") {
		t.Fatalf("reading all gave %q", stderr)
	}
	for name, o := range map[string]Options{
		"place":            {Selection: Selection{Places: []string{"b.c:2"}}},
		"field":            {Selection: Selection{Fields: []string{"residual>1"}}},
		"nested field":     {Selection: Selection{Fields: []string{"cg.rounds=3"}}},
		"not that place":   {Selection: Selection{Places: []string{"a.c"}, Invert: true}},
		"not that field":   {Selection: Selection{Fields: []string{"step"}, Invert: true}},
		"not that channel": {Selection: Selection{Channels: []string{"usual"}, Invert: true}},
		"not that rank":    {Selection: Selection{Ranks: []string{"0"}, Invert: true}},
		"context":          {Selection: Selection{Places: []string{"b.c"}}, Context: Context{5, 5}},
		"counts":           {Selection: Selection{Places: []string{"b.c"}}, CountBy: "statement"},
	} {
		if stdout, stderr := runOn(t, data, false, o); strings.Count(stdout, "\n") != 1 || !strings.Contains(stdout, "b.c:2") || stderr != "" {
			t.Errorf("%s: got %.200q and %q", name, stdout, stderr)
		}
	}
}

func TestAMissingNameIsToldWhateverWasPassedOver(t *testing.T) {
	for name, encoder := range map[string]format.Encoder{"text": format.Text(false), "json": format.JSON(), "binary": hlog.NewEncoder(false)} {
		var data []byte
		for _, batch := range usualAndRare() {
			data, _ = encoder.Encode(data, batch, 1<<30)
		}
		for _, o := range []Options{{Selection: Selection{Pattern: "nowhere"}}, {Selection: Selection{Ranks: []string{"0"}}, Tail: new(1)}, {Selection: Selection{Level: "error"}, Context: Context{1, 1}}} {
			for _, isPipe := range []bool{false, true} {
				o.Fields, o.Places = []string{"residual", "cg.rounds", "Residaul>1", "rounds"}, []string{"b.c:2", "b.c:3", "bb.c"}
				want := ""
				for _, lack := range [][2]string{{`has the field "Residaul"`, "residual"}, {`has the field "rounds"`, "cg.rounds"}, {`is from "b.c:3"`, "b.c:2"}, {`is from "bb.c"`, "b.c"}} {
					want += fmt.Sprintf("hpclog cat: no record %s: the nearest is %q\n", lack[0], lack[1])
				}
				if stdout, stderr := runOn(t, data, isPipe, o); stdout != "" || stderr != want {
					t.Errorf("%s, pipe %v, %+v: got %q and\n%s", name, isPipe, o.Selection, stdout, stderr)
				}
			}
		}
	}
}
