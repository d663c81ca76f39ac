package cat

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const head = "[a][2026-01-01T00:00:00.000000Z][r0 t7][info] [ a.c:1 ] "

func TestFieldTests(t *testing.T) {
	for fields, c := range map[string]struct{ pass, fail string }{
		`x=NaN`:                               {"x=nan x=NaN x=-nan x!=1", "x>1 x<1 x!=nan x=inf"},
		`x=-nan`:                              {"x=nan", "x=0"},
		`x=+Inf`:                              {"x=inf x=Infinity x>1e308 x!=nan", "x=-inf x<inf"},
		`x=-Inf`:                              {"x=-inf x<0", "x=inf"},
		`x=9007199254740993`:                  {"x=9007199254740993 x>9007199254740992", "x=9007199254740992"},
		`x=18446744073709551615`:              {"x>18446744073709551614 x>1e19", "x=18446744073709551614"},
		`x=-9223372036854775807`:              {"x>-9223372036854775808 x<0", "x=-9223372036854775808"},
		`x=1.5ms`:                             {"x>1ms x=1500us x<=1500µs x<1S x>0", "x>2ms x>1 x=1.5"},
		`x=1m30s`:                             {"x=90s x>1m", "x>1h"},
		`x=3`:                                 {"x=3.0 x!=3ms", "x>1ms x=3ns"},
		`x_ns=1500000`:                        {"x_ns>1ms x_ns=1.5ms x_ns>1e6", "x_ns<1ms"},
		`a.b=1 a="{\"b\":2,\"c\":3}"`:         {"a.b=1 a.c=3", "a.b=2"},
		`a="{\"b.c\":{\"d\":[4,\"x\"]}}"`:     {"a.b.c.d.0=4 a.b.c.d.1=x a.b.c", "a.b a.b.c.d.2 a."},
		`a="{\"b\":{\"t_ns\":5000},\"*\":1}"`: {"a.b.t_ns=5us a.*=1", "a.b.* a.#"},
		`a="{\"b\":1"`:                        {"a", "a.b"},
	} {
		for _, test := range strings.Fields(c.pass + " " + c.fail) {
			stdout, _ := runOn(t, []byte(head+"m\t"+fields+"\n"), true, Options{Selection: Selection{Fields: []string{test}}})
			if want := slices.Contains(strings.Fields(c.pass), test); (stdout != "") != want {
				t.Errorf("%s of %s: want %v", test, fields, want)
			}
		}
	}
}

func sheetOf(t *testing.T, log string) (string, error) {
	var out strings.Builder
	err := Run(t.Context(), []string{"-"}, Options{Format: "csv", Stdin: strings.NewReader(log), Stdout: &out, Stderr: &out})
	return strings.NewReplacer("2026-01-01T00:00:00.000000000Z,info,a,0,,0,7,a.c,1,,", "", strings.Join(fixedColumns, ","), "").Replace(out.String()), err
}

func TestEachFieldHasAColumnOfItsOwnAndNoCellIsAFormula(t *testing.T) {
	got, err := sheetOf(t, head+"=1+1\tn=-2.5e-3 n=-x rank=1 fields.rank=2 n#2=-Inf\n"+head+"a,\n\t\"b\"\t\"=k\"=\" @x\" \"\"=+Inf n=\"\\u001b\" o=\"{\\\"p\\\":-1}\"\n")
	want := `,n,n#2,fields.rank,fields.rank#2,n#2#2,'=k,fields.,o.p
'=1+1,-2.5e-3,'-x,1,2,-Inf,,,
"a,
""b""",\u001b,,,,,' @x,Inf,-1
`
	if got != want || err != nil {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestDurationsAreNumbersAndNoPartOfACellIsAFormula(t *testing.T) {
	got, err := sheetOf(t, head+"a;=1+1;b; \"@x\ttook=621ns size=5m\n"+head+"m\ttook=1m2.5s o=\"{\\\"t\\\":\\\"1.022µs\\\"}\"\n")
	want := `,took_ns,size,o.t_ns
"a;'=1+1;b;' ""@x",621,5m,
m,62500000000,,1022
`
	if got != want || err != nil {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestTooManyColumnsAreRefused(t *testing.T) {
	var log strings.Builder
	for i := range mostColumns {
		if i%1000 == 0 {
			log.WriteString("\n" + head + "m\tk=1")
		}
		fmt.Fprintf(&log, " k%d=1", i)
	}
	if got, err := sheetOf(t, log.String()+"\n"); err == nil || got != "hpclog cat: "+errTooWide.Error()+"\n" {
		t.Errorf("got %v and %.200q", err, got)
	}
}
