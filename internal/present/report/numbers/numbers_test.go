package numbers

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
)

// scan reads texts as records of one place, and returns the listed quantities with their values, and the one to show first.
func scan(t *testing.T, place string, texts ...string) (found []string, first string) {
	t.Helper()
	var log strings.Builder
	for _, text := range texts {
		fmt.Fprintf(&log, "[solver][2027-01-15T08:00:00.000000Z][r0 t1][info] [ %s ] %s\n", place, text)
	}
	path := filepath.Join(t.TempDir(), "run.log")
	if err := os.WriteFile(path, []byte(log.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	s, table, values := NewScanner(), new(Table), map[int][]string{}
	read.Open([]string{path}, read.Options{}).Merge(t.Context(), func(e *logfile.Entry) bool {
		line := s.Scan(e, table)
		for i, q := range line.Quantities {
			if q != nil {
				values[q.ID] = append(values[q.ID], strconv.FormatFloat(line.Holes[i].Value(line.Body), 'g', 9, 64))
			}
		}
		return true
	})
	list, _ := s.List()
	if len(list) > 0 {
		first = list[0].Name
	}
	slices.SortFunc(list, func(a, b Quantity) int { return a.ID - b.ID })
	for _, q := range list {
		found = append(found, q.Name+": "+strings.Join(values[q.ID], " "))
	}
	return found, first
}

const printed = "hpclog:0"

func TestEveryNumberHasItsQuantity(t *testing.T) {
	for name, c := range map[string]struct{ place, lines, want string }{
		"two with one last word": {"a.c:1", "step 1: Initial residual = 1, Final residual = 0.001|step 2: Initial residual = 0.5, Final residual = -nan",
			"step …: 1 2|Initial residual …: 1 0.5|Final residual …: 0.001 NaN"},
		"symbols": {printed, "¦¦r¦¦ = 1e-3 res(u)=.5 ¦¦b¦¦_2: 4|¦¦r¦¦ = -2E+04 res(u)=-.25 ¦¦b¦¦_2: Infinity", "||r|| …: 0.001 -20000|res(u) …: 0.5 -0.25|||b||_2 …: 4 +Inf"},
		"tabs":    {printed, `loss\t0.5\tacc\t-1|loss\tnan\tacc\t-inf`, "loss …: 0.5 NaN|acc …: -1 -Inf"},
		"colours": {printed, `loss \u001b[1;32m0.5\u001b[0m|loss \u001b[31m7\u001b[0m`, "loss …: 0.5 7"},
		"units": {printed, "took 1.50ms, used 900 MiB at 3K|took 900µs, used 1.5 GiB at 4K|took 1m2.5s, used 2 B at 5K|took nan ms, used 1kB at 6K",
			"took …: 0.0015 0.0009 62.5 NaN|used …: 943718400 1.61061274e+09 2 1024|at …K: 3 4 5 6"},
		"plain columns": {printed, "  1   0.5 -3| 10 -0.25  4.", "column 1: 1 10|column 2: 0.5 -0.25|column 3: -3 4"},
		"heading":       {printed, "  Step  Temp  v[2]|0 3 1|WARNING: too hot|lost 2 atoms|writing a checkpoint|50 NaN 2", "Step: 0 50|Temp: 3 NaN|v[2]: 1 2"},
		"tables in turn": {printed, "Bond   Proper Dih.|1 2|LJ-14   Potential|3 4|Bond   Proper Dih.|5 6|LJ-14   Potential|7 8",
			"Bond: 1 5|Proper Dih.: 2 6|LJ- …: 14 14|LJ-14: 3 7|Potential: 4 8"},
		"commas":  {printed, "# step,loss|1,0.5|2,0.25", "step: 1 2|loss: 0.5 0.25"},
		"Fortran": {printed, " 0.100D+01-0.200E-01| 0.123+100-0.500-101", "column 1: 1 1.23e+99|column 2: -0.02 -5e-102"},
		"one for each field": {printed, "Solving for Ux, residual = 1|Solving for p, residual = 2|Solving for Ux, residual = 3|Solving for p, residual = 4",
			"residual … (Ux): 1 3|residual … (p): 2 4"},
		"told by the next word":         {printed, "12 cells|40 faces|13 cells|41 faces", "… cells: 12 13|… faces: 40 41"},
		"another ending":                {"a.c:1", "residual 0.5 converging|residual inf diverged", "residual …: 0.5 +Inf"},
		"printed with another ending":   {printed, "residual 0.5 ok|residual 1e30 diverged|T 300.5 ok|T nan too hot", "residual …: 0.5 1e+30|T …: 300.5 NaN"},
		"told by later words":           {printed, "spent 3.5 s in solve|spent 1 s in io|spent 4 s in solve|spent 2 s in io", "spent … (in solve): 3.5 4|spent … (in io): 1 2"},
		"remark under a narrow heading": {printed, "step loss|1 0.5|writing checkpoint|done, thanks|2 nan", "step: 1 2|loss: 0.5 NaN"},
		"too wide":                      {printed, "N  E  P|1 0.5 3|2 ******** 4|3 0.7 5", "N: 1 2 3|E: 0.5 NaN 0.7|P: 3 4 5"},
		"minutes and hours":             {"a.c:1", "took 45 s|took 2 min|took 1.5 h", "took …: 45 120 5400"},
		"progress bar":                  {printed, `\r1/3 loss=0.5\r2/3 loss=999|\r3/3 loss=nan`, "column 1: 1 2 3|column 2: 3 3 3|loss …: 0.5 999 NaN"},
		"ranks' prefixes":               {printed, "[rank0]: loss 1|[rank1]: loss 2|[default2]: loss 3|Rank_3 loss 4", "loss …: 1 2 3 4"},
		"a column more":                 {printed, "Step  Temp|1 2|Step  Press  Temp|3 4 5|6 7 8", "Step: 1 3 6|Temp: 2 5 8|Press: 4 7"},
		"sentence over rows":            {printed, "End of calculation|1 2 3|4 5 6", "column 1: 1 4|column 2: 2 5|column 3: 3 6"},
		"units after":                   {printed, "Speed: 1.5 tau/day, 2.5 steps/s|Speed: 3.5 tau/day, 4.5 steps/s", "Speed …: 1.5 3.5|… steps/s: 2.5 4.5"},
		"statistics":                    {printed, "Courant Number mean: 1 max: 2|Courant Number mean: 3 max: 4", "Courant Number mean …: 1 3|Courant Number max …: 2 4"},
		"banner and path":               {printed, "**** in libc.so.6 ****|**** in libc.so.6 ****", ""},
		"repeated key":                  {"a.c:1", "a\tx=100 x=1", "x: 1"},
		"hosts":                         {printed, "node0017: load 1|node0018: load 2", "load …: 1 2"},
		"no numbers":                    {printed, "2027-01-02 10:11:12 v 1.2.3 x1 0x7fe0 3f2a 4x4 information|2027-01-03 10:11:13 v 1.2.4 x1 0x7fe8 3f2b 4x5 information", ""},
		"dashes":                        {printed, "ranks 0-3 on rank-1|ranks 4-7 on rank-2", "ranks …: 0 4|ranks #- …: 3 7|on rank- …: 1 2"},
		"fields": {"a.c:1", "a\tlayer.0=1 layer.1=-2 path=/a/1 took=1.5ms u=[1,2]|b\tlayer.1=NaN took=2s u=[3,4] path=/a/2",
			"layer.0: 1|layer.1: -2 NaN|took: 0.0015 2|u[0]: 1 3|u[1]: 2 4"},
	} {
		lines := strings.Split(c.lines, "|")
		for i := range lines {
			lines[i] = strings.ReplaceAll(lines[i], "¦", "|")
		}
		if got, _ := scan(t, c.place, lines...); strings.Join(got, "|") != c.want {
			t.Errorf("%s: got\n%s, want\n%s", name, strings.Join(got, "|"), c.want)
		}
	}
}

func TestFirstChartShowsWhetherTheRunWentWrong(t *testing.T) {
	for want, lines := range map[string][]string{
		"residual": {"a\tdt=0.1 duration=0.5 step=1 residual=1", "a\tdt=0.1 duration=0.6 step=2 residual=0.5"},
		"loss …":   {"step 1 lr 0.01 took 1.5ms loss 3.5 best inf", "step 2 lr 0.01 took 1.5ms loss 2.5 best 3.5"},
		"T …":      {"residual 0.5 T 300.5", "residual 0.4 T nan"},
		"Ux …":     {"residual 0.5 Ux 1e+03 size 4", "residual 0.4 Ux 8e+214 size 4"},
		"p …":      {"step 1 dt 0.1 p 0.5", "step 2 dt 0.1 p 0.4"},
	} {
		if _, first := scan(t, "a.c:1", lines...); first != want {
			t.Errorf("for %q the first is %s, want %s", lines, first, want)
		}
	}
}

func TestNumbersReadBackAsTheyWerePrinted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		x := (random.Float64() - 0.5) * math.Pow10(random.IntN(24)-12)
		text := fmt.Sprintf([]string{"%g", "%+.3e", "%.4f", "%.0f", "%.5E"}[random.IntN(5)], x)
		want, _ := strconv.ParseFloat(text, 64)
		if random.IntN(4) == 0 {
			text, want = time.Duration(x*1e3).String(), time.Duration(x*1e3).Seconds()
		}
		body := []byte([]string{"", "r = ", "f(x)=", `a\t`, "[", "a\tk="}[random.IntN(6)] + text + []string{"", ",", " and", "]", "."}[random.IntN(5)])
		var s splitter
		if s.split(body); len(s.holes) != 1 || math.Abs(s.holes[0].Value(body)-want) > 1e-12*math.Abs(want) {
			t.Fatalf("%q has the holes %v, want one of %v", body, s.holes, want)
		}
	}
}

func TestAnyTextIsItsShapeAndItsHoles(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{" ", " ", "\t", "\n\t", `\t`, `\u001b[`, "m", "s", "µs", "B", "GiB", "e", "D", "x", "-", "+", ".", ",", ":", "=", `"`, "[", "0", "17", "100", "0.125", "nan", "Inf", "****", `\r`, "日", "Jan"}
	texts := make([]string, 5000)
	for i := range texts {
		for range 1 + random.IntN(12) {
			texts[i] += pieces[random.IntN(len(pieces))]
		}
		var s splitter
		s.split([]byte(texts[i]))
		whole := string(s.shape)
		for _, h := range s.holes {
			at := strings.IndexFunc(whole, isMark)
			whole = whole[:at] + texts[i][h.From:h.To] + whole[at+1:]
		}
		if whole != texts[i] {
			t.Fatalf("%q comes back as %q", texts[i], whole)
		}
	}
	found, _ := scan(t, printed, texts...)
	for i := range found {
		found[i] = found[i][:strings.LastIndex(found[i], ": ")]
	}
	if names := slices.Compact(slices.Sorted(slices.Values(found))); len(names) != len(found) || len(found) < 100 {
		t.Errorf("%d quantities have %d names", len(found), len(names))
	}
}
