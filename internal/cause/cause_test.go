package cause

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// scan gives the text in pieces of at most that size.
func scan(table *Table, text string, most func() int) []Match {
	s := Scanner{Reader: Reader{Table: table}}
	for rest := []byte(text); len(rest) > 0; {
		n := min(most(), len(rest))
		s.Add(int64(len(text)-len(rest)), rest[:n])
		rest = rest[n:]
	}
	s.Break(false)
	s.Search()
	return s.Take(true)
}

func scanWhole(text string) []Match { return scan(BuiltIn(), text, func() int { return len(text) }) }

func oddOnes(all []Match) (words []string) {
	for _, m := range all {
		if m.Section == "" {
			words = append(words, fmt.Sprintf("%s %v: %s", m.State, m.Computed, m.Text))
		}
	}
	return words
}

func TestMostTellingLineOfEachRuntime(t *testing.T) {
	for want, text := range map[string]string{
		"a.py: line 3: ValueError: second": "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 1\n\nDuring handling:\n\n" +
			"Traceback (most recent call last):\n  File \"a.py\", line 3\n    raise ValueError\nValueError: second\nbye\n",
		"a.py: line 1: OSError: full":                                       "[rank1]: Traceback (most recent call last):\n[rank1]:   File \"a.py\", line 1\n[rank1]: OSError: full\n",
		"At line 3 of file a.f90: Fortran runtime error: End of file":       "At line 3 of file a.f90\nFortran runtime error: End of file\n\nError termination. Backtrace:\n",
		"terminate called after throwing an instance of 'E': no mesh":       "terminate called after throwing an instance of 'E'\n  what():  no mesh\n",
		"SUMMARY: ThreadSanitizer: data race a.c:4 in f":                    "WARNING: ThreadSanitizer: data race\nSUMMARY: ThreadSanitizer: data race a.c:4 in f\n=====\n",
		"FOAM FATAL ERROR: no patch inlet":                                  "[3] \n[3] --> FOAM FATAL ERROR: (openfoam-2312)\n[3] \n[3] no patch inlet\n[3] \n",
		"Fatal error: 3 particles have moved too far":                       "-----\nFatal error:\n3 particles have\nmoved too far\n\nFor more information\n",
		"HDF5: H5FD_open(): no such file":                                   "HDF5-DIAG: Error detected in HDF5:\n  #000: a.c line 1 in H5Fopen(): failed\n    major: x\n  #001: b.c line 2 in H5FD_open(): no such file\n    minor: y\n",
		"Message truncated":                                                 "Fatal error in MPI_Recv: Truncated, error stack:\nMPI_Recv(1).: failed\nrecv(22)....: Message truncated\n",
		"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 G": "Traceback (most recent call last):\n  File \"a\"\ntorch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 G\n",
	} {
		found := scanWhole(strings.Repeat("step 1 error 0.5\n", 100) + text + strings.Repeat("cleaning up\n", 100))
		if len(found) == 0 || found[0].Text != want {
			t.Errorf("got %+v, want %q first", found, want)
		}
	}
}

func TestOddNumbers(t *testing.T) {
	for text, want := range map[string]string{
		"t 1 x 2.5e+3\nt 2 x inf\nt 3 x inf\nt 4 x -nan\nt 5 x nan": "infinity true: t 2 x inf|nan true: t 4 x -nan|repeated false: t 5 x nan",
		"   10   1.0E+00   2.0D-01\n   20       NaN -Infinity\n":    "nan true: 20 NaN -Infinity",
		"\x1b[31mnan\x1b[0m\n":                  "nan false: \x1b[31mnan\x1b[0m",
		"epoch 1 loss=0.3\repoch 2 loss=nan\r":  "nan true: epoch 2 loss=nan",
		"total energy = -Infinity Ry\n":         "infinity true: total energy = -Infinity Ry",
		"  3 KSP Residual norm nan.\n":          "nan true: 3 KSP Residual norm nan.",
		"0 NaN values\n7 NaN values\n":          "nan true: 7 NaN values",
		"NaN detected in cell 5\n":              "nan false: NaN detected in cell 5",
		"tolerance = inf, residual = nan\n":     "nan true: tolerance = inf, residual = nan",
		"u_max = 1\nu_max = nan\n":              "nan true: u_max = nan",
		"std NaN\nx 1\nx nan\n":                 "nan false: std NaN|nan true: x nan",
		"v 1 nan\nv 2 0.5\n":                    "nan false: v 1 nan|resumed false: v 2 0.5",
		"v 1 nan\nw 7\nw nan\nv 2 0.5\nw nan\n": "nan false: v 1 nan|nan true: w nan",
		"loss nan\nw 7\nw nan\nloss 0.5\n":      "nan true: loss nan|resumed false: loss 0.5|nan true: w nan",
		"1 0.5\n2 NaN\n3 NaN\nTimes:\n4 1.2\n":  "nan true: 2 NaN",
		"bin [0, 5) 3\nbin [5, inf) 2\nregion a block 0 1\nregion a block INF INF\n  x = float('nan')\n":                                                     "",
		"Any NaN? False\nNaN in loss: False\nrows with NaN values\nbest val loss: inf\nError (inf) = 1e-3\n'nodata': nan\nerror_score=nan\nNaN arithmetic\n": "",
		"nanometre info infer banana Infiniband nan_to_num\n":                                                                                                "",
		"tolerance = inf\nt_end = inf\nmax_norm=inf\n'best_loss': inf\nfill_value=nan\nbounds [-inf, inf]\n":                                                 "",
		"/home/nan/run.inf nan@lab x.nan inf/2 node-inf\n":                                                                                                   "",
		"L-inf norm 0.5\nerror in the inf-norm: 3\n||r||_inf = 2\n12:00 INF started\n":                                                                       "",
		"checking for NaN\nNaN check is on\n0 NaN values\nnan: 0\nwaiting nan%\nrate inf MB/s\nNan Li\n":                                                     "",
	} {
		if got := strings.Join(oddOnes(scanWhole(text)), "|"); got != want {
			t.Errorf("%q\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestFirstOddNumberIsFoundHoweverTheStreamIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		var text strings.Builder
		first, padding := 1+random.IntN(3000), strings.Repeat("nanny inferno ", random.IntN(20))
		for step := range first + random.IntN(3000) + 1 {
			fmt.Fprintf(&text, "step %d %stolerance = inf, x %s\n", step, padding, map[bool]string{true: "1.5", false: "nan"}[step < first])
		}
		most := 1 << random.IntN(19)
		got := oddOnes(scan(BuiltIn(), text.String(), func() int { return 1 + random.IntN(max(most, 40)) }))
		if len(got) == 0 || !strings.HasPrefix(got[0], fmt.Sprintf("nan true: step %d ", first)) {
			t.Fatalf("step %d in pieces of %d: %q", first, most, got)
		}
	}
}

func TestQuickSearchAgreesWithASimpleOne(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(3, 4)), []string{"nan", "NaN", "inf", "INF", "inity", " ", "-", ".", "n", "a", "\n", "1", "\x00", "\xce"}
	for range 20000 {
		var text []byte
		for range random.IntN(24) {
			text = append(text, parts[random.IntN(len(parts))]...)
		}
		want := -1
		for at := len(text) - 1; at >= 0; at-- {
			if length, _ := oddAt(text, at); length > 0 {
				want = at
			}
		}
		if got := nextOdd(text, 0, anyOdd); got != want {
			t.Fatalf("%q: %d, want %d", text, got, want)
		}
	}
}

// A search that is not linear would not end. The benchmark has the times.
func TestEndlessLinesTakeLittleMemory(t *testing.T) {
	for _, word := range []string{"x", "tol=inf ", "ERROR: ", "Traceback (most recent call last):\n  ", "error stack:\na(1): "} {
		s, piece := Scanner{Reader: Reader{Table: BuiltIn()}}, bytes.Repeat([]byte(word), 4096/len(word))
		for i := range 500 {
			if s.Add(int64(i), piece); len(s.text) > 3*SearchedBytes || len(s.times) > 100 {
				t.Fatalf("%q: %d bytes and %d times are held", word, len(s.text), len(s.times))
			}
		}
		s.Add(0, []byte(" x = nan \n"))
		if word == "x" && s.alarm == noAlarm {
			t.Error("the NaN at the end of a long line is missed")
		}
		s.Search()
	}
}

func TestMessageThatStraddlesTwoSearchesIsCompleted(t *testing.T) {
	s := Scanner{Reader: Reader{Table: BuiltIn()}}
	var got []string
	for _, piece := range []string{"Fatal error:\nthe box\n", "is too small\n\n", "bye\n"} {
		s.Add(1, []byte(piece))
		s.Search()
		for _, m := range s.Take(false) {
			got = append(got, m.Text)
		}
	}
	if want := []string{"Fatal error: the box", "Fatal error: the box is too small"}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func TestUsersFiles(t *testing.T) {
	folder := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	good := write("good", "gave up\r\n\r\n[OPEN_FILES]\r\n no handle \r\n[ignore]\r\nexpected\r\n[harmless]\r\nspin nan")
	table, problems := Load([]string{good})
	text := "panic: as expected\nspin nan\nno handle\nwe gave up\n"
	found := scan(table, text, func() int { return 3 })
	if problems != nil || len(found) != 2 || found[0].Text != "we gave up" || found[0].Section != Error || found[1].Section != OpenFiles {
		t.Errorf("%v, %+v", problems, found)
	}
	for path, want := range map[string]string{
		write("bad", "fine\n\n(open"):                    "bad:3: error parsing regexp: missing closing ): `(open`",
		write("section", "[fatl]\nx"):                    "section:1: there is no section [fatl]",
		write("empty", "#\nx*"):                          "empty:2: this pattern matches any line",
		write("many", strings.Repeat("x\n", 300)):        "many:257: only 256",
		write("large", strings.Repeat("#", mostBytes+1)): "at most 65536 bytes",
		folder:                       "no regular file",
		filepath.Join(folder, "not"): "no such file",
	} {
		if table, problems := Load([]string{path, good}); len(problems) != 1 || !strings.Contains(problems[0].Error(), want) || !table.matches(Error, []byte("gave up")) {
			t.Errorf("%s: %v, want %q", path, problems, want)
		}
	}
}

func TestCountOfNoneIsNoDoubt(t *testing.T) {
	for text, want := range map[string]int{"0 cells did not converge\n": 0, "points that failed to converge: 0\n": 0, "10 cells did not converge\n": 1} {
		if found := scanWhole(text); len(found) != want {
			t.Errorf("%q: %+v", text, found)
		}
	}
}

func TestAnyTextAndPatternGiveBoundedLinesInOrder(t *testing.T) {
	rounds := 150
	if testing.Short() {
		rounds = 20
	}
	own, problems := parse("own", "\\b\n(a)|(b)\n(?s)x.*\n\\n\n[harmless]\n\\bq", ofUsers)
	if problems != nil {
		t.Fatal(problems)
	}
	random, table := rand.New(rand.NewPCG(7, 8)), &Table{append(own, BuiltIn().patterns...)}
	parts := []string{"nan", "inf", " ", " ", "\n", "\r", "loss ", "1", "1e", "x", "a", "\xff", "Fatal error:\n", strings.Repeat("y", 600), strings.Repeat("z ", 5000)}
	for range rounds {
		s := Scanner{Reader: Reader{Table: table}}
		for step := range random.IntN(200) {
			switch random.IntN(40) {
			case 0:
				s.Search()
			case 1:
				s.Break(step%2 == 0)
			default:
				s.Add(int64(step), []byte(parts[random.IntN(len(parts))]))
			}
			for _, m := range s.Take(true) {
				if m.Time > int64(step) || strings.ContainsAny(m.Text, "\r\n") || len(m.Text) > SearchedBytes+2*lineBytes {
					t.Fatalf("%+v", m)
				}
			}
		}
	}
}
