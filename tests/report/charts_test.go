//go:build linux

package report

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/present/report"
	. "github.com/hpclog/hpclog/tests/harness"
)

func charted(j *Job, ranks string, flags string, words ...string) *Process {
	j.Helper()
	program := MPIs[0].Compile(j, Data("charted.c"), Shared()...)
	return MPIs[0].Launch(j, ranks, slices.Concat([]string{Hpclog(), "run"}, strings.Fields(flags), []string{"--", program}, words)...)
}

// inChart returns the point of the chart's area at shares of its width and height.
func (p *page) inChart(x, y float64) point { p.Helper(); return p.at("#chart .u-over", x, y) }

// painted returns the share of a part of the chart's area that has the colour of some line. The sides are shares of the area.
func (p *page) painted(left, top, right, bottom float64) float64 {
	p.Helper()
	return p.number(`((canvas, area) => {
		const [x, y] = [area.offsetLeft + %[1]v * area.offsetWidth, area.offsetTop + %[2]v * area.offsetHeight];
		const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
		copy.drawImage(canvas, 0, 0);
		const { data } = copy.getImageData(x, y, %[3]v * area.offsetWidth, %[4]v * area.offsetHeight);
		const isLine = (i) => data[i + 3] > 128 && (Math.max(...data.slice(i, i + 3)) - Math.min(...data.slice(i, i + 3)) > 60 || data[i] < 60);
		return data.filter((_, i) => i %% 4 === 0 && isLine(i)).length / (data.length / 4);
	})($("#chart canvas"), $("#chart .u-over"))`, left, top, right-left, bottom-top)
}

// The long run is beyond the page's budget.
func TestDivergingSolverHasItsFirstNaNItsSpikeAndItsTable(t *testing.T) {
	j, steps := mpiJob(t), Scaled(2000, 450_000)
	charted(j, "4", "--trace solver --capture", "diverges", fmt.Sprint(steps)).Wait()
	j.Once(j.Run(Hpclog(), "why").Exits(1).Stdout, fmt.Sprintf("Rank 1 logged the first NaN .*step %d:", steps/5))
	showInBoth(j, "hpclog-logs", func(p *page) {
		j.Equal("marks", p.marks(), []string{"rank 1: nan"})
		p.click("#verdict .link")
		p.says("#details", fmt.Sprintf("^step %d: .* = nanTime.*Rank1Host", steps/5))
		j.Once(p.figures(),
			fmt.Sprintf(`^%s values of Final residual …, %s of them NaN`, humanize.Comma(int64(4*steps)), humanize.Comma(int64(steps-steps/5+3*steps/2))),
			fmt.Sprintf(`First NaN or infinity: NaN, on rank 1 at \S+ step %d:`, steps/5), fmt.Sprintf(`Highest: 250, on rank 1 at \S+ step %d:`, steps/10),
			fmt.Sprintf(`Last: NaN, on rank \d at \S+ step %d:`, steps-1))
		j.Times(Scaled(0, 1), p.figures(), "the chart is of a sample")

		// Half way up the spike, where no point is.
		spike := decimal(regexp.MustCompile(`Highest: .* at (\S+)s`).FindStringSubmatch(p.figures())[1])
		p.goTo(fmt.Sprintf("from=%f&to=%f", spike-0.05, spike+0.05))
		at := p.inChart(0.5, 0.55)
		p.drag(at, at)
		p.says("#details", fmt.Sprintf("^step %d: .* = 250Time", steps/10))

		p.goTo("number=initial+residual")
		j.Once(p.figures(), "values of Initial residual …\\.", "Highest: 1, ")
		p.enter("number", "Energy")
		j.Once(p.figures(), `^100 values of Energy\.`, "Lowest: -104, on rank 0")

		p.at("#use", 0, 0)
		p.says("#use > p", `^Use: \S+; CPU \d+%`, "Memory: up to")
		p.mouse("mouseMoved", p.at("#use .halves > :nth-child(2) .u-over", 0.8, 0.5), nil)
		p.says("#use .halves > :nth-child(2) .u-value", `\n[1-9][\d.]+ MiB$`)
	})
}

func decimal(text string) float64 {
	x, _ := strconv.ParseFloat(text, 64)
	return x
}

func TestNaNAndInfinityAreMarksThatBreakTheLine(t *testing.T) {
	j := NewJob(t)
	generate(j, 1, 99, all, func(l *logs, at time.Duration, rank, step int) {
		value := fmt.Sprint(100 - step)
		if step >= 30 && step < 60 {
			value = []string{"nan", "inf", "-inf"}[step/10-3]
		}
		l.add("stdout", at, rank, "info", "||r|| = %s\t_kind=output", value)
	})
	show(j, "logs", func(p *page) {
		j.Once(p.figures(), `^99 values of \|\|r\|\| …, 30 of them`)
		if before, between := p.painted(0.1, 0.2, 0.2, 0.8), p.painted(0.33, 0.2, 0.58, 0.8); before == 0 || between > 0 {
			t.Errorf("the line covers %v before the NaN, and %v where they are", before, between)
		}
		for words, at := range map[string]point{"NaN": {0.35, 0.025}, "+∞": {0.45, 0.1}, "−∞": {0.55, 0.975}} {
			if p.painted(at.x-0.02, at.y-0.02, at.x+0.02, at.y+0.02) == 0 {
				t.Errorf("%s has no mark", words)
			}
			p.mouse("mouseMoved", p.inChart(at.x, at.y), nil)
			p.says("#chart .u-value", "\n"+regexp.QuoteMeta(words)+"$")
			p.says("#nearest", fmt.Sprintf(`^rank 0 at %.0f\.0s: \|\|r\|\| = -?(nan|inf)$`, 100*at.x))
		}
	})
}

func TestManyRanksHaveABandAMedianAndTheOddOne(t *testing.T) {
	j := NewJob(t)
	generate(j, 40, 49, all, func(l *logs, at time.Duration, rank, step int) {
		loss := 100 - float64(step) + float64(rank%5)
		if rank == 17 && step == 39 {
			loss += 30 // within the range of the others' earlier values
		}
		l.add("train", at+time.Duration(rank)*10*time.Millisecond, rank, "info", "done\tdt=0.5 duration=%d.5 loss=%.1f", step, loss)
	})
	show(j, "logs", func(p *page) {
		j.Once(p.figures(), "^1,960 values of loss")
		p.says("#chart .u-label", "^time\nhighest\nlowest\nmedian\nrank 17$")
		p.mouse("mouseMoved", p.inChart(20.2/50, 0.9), nil)
		p.says("#chart .u-value", "\n85\n81\n83\n83$")
		for x := 0.05; x < 0.95; x += 0.01 {
			if p.painted(x, 0, x+0.004, 1) == 0 {
				t.Fatalf("at %v of the width there is no line", x)
			}
		}
		at := p.inChart(40.17/50, 0.27)
		p.drag(at, at)
		p.says("#details", "Rank17Host.*loss93.0")
	})
}

func TestLinesFromABufferOrAProgressBarAreSpreadOverTime(t *testing.T) {
	j := NewJob(t)
	generate(j, 1, 9, all, func(l *logs, at time.Duration, rank, step int) {
		var bar string
		for i := range 20 {
			bar += fmt.Sprintf(`\r%d/20 loss=%d`, i, map[bool]int{false: 20 - i, true: 99}[i == 9])
		}
		if step == 8 {
			l.add("stderr", at, rank, "info", "%s\t_kind=output", bar)
		}
	})
	show(j, "logs", func(p *page) {
		j.Once(p.figures(), "^20 values of loss …. These lines came .* in batches", "Highest: 99,", "First: 20,", "Last: 1,")
		p.mouse("mouseMoved", p.inChart(0.45, 0.5), nil)
		p.says("#chart .u-value", "\n99$")
	})
}

func TestChartsTakeAnyValues(t *testing.T) {
	j := NewJob(t)
	generate(j, 2, 4, all, func(l *logs, at time.Duration, rank, step int) {
		l.add("solver", at, rank, "info", "took %s with 0.%d00%s\ttiny=1e-%d huge=%de307 flat=7 energy=-1234.5000%d none=NaN heap=%s",
			[]string{"1.50ms", "900µs", "1m2.5s", "2 s"}[step], step+1, []string{"D+01", "+100", "-100", ""}[step], 100*step, 9-6*step, step, []string{"900MiB", "2GiB"}[step%2])
	})
	show(j, "logs", func(p *page) {
		for name, words := range map[string]string{
			"tiny": "Highest: 1,.*\nLowest: 1e-300", "huge": `Highest: 9e\+307,.*\nLowest: -9e\+307`, "flat": "Highest: 7,", "energy": "Lowest: -1234.50003", "none": "8 of them NaN",
			"took": "Highest: 62500 ms,.*\nLowest: 0.9 ms", "with": `Highest: 2e\+99,.*\nLowest: 3e-101`, "heap": "Highest: 2048 MiB,",
		} {
			for _, scale := range []string{"log", ""} {
				p.goTo("number=" + name + "&scale=" + scale)
				j.Once(p.figures(), words)
			}
			p.mouse("mouseMoved", p.inChart(0.8, 0.5), nil)
			if last := strings.Fields(words); name == "tiny" || name == "energy" {
				p.says("#chart .u-value", "\n"+last[len(last)-1]+"$")
			}
		}
	})
}

// value is one that a test has logged. Each record has an id.
type value struct {
	id, rank int
	x        float64
}

func (v value) isFinite() bool { return !math.IsNaN(v.x) && !math.IsInf(v.x, 0) }

// figuresOf returns patterns for what the page must say of values in the order of time.
func figuresOf(values []value) []string {
	finite := slices.DeleteFunc(slices.Clone(values), func(v value) bool { return !v.isFinite() })
	line := func(name string, v value) string {
		return fmt.Sprintf(`\n%s: [^,]*, on rank %d at \S+ id %d\b`, name, v.rank, v.id)
	}
	want := []string{"^" + humanize.Comma(int64(len(values))) + " values? of ", line("First", values[0]), line("Last", values[len(values)-1])}
	if at := slices.IndexFunc(values, func(v value) bool { return !v.isFinite() }); at >= 0 {
		want = append(want, ", "+humanize.Comma(int64(len(values)-len(finite)))+" of them NaN", line("First NaN or infinity", values[at]))
	}
	if len(finite) > 0 {
		byValue := func(a, b value) int { return cmp.Compare(a.x, b.x) }
		want = append(want, line("Lowest", slices.MinFunc(finite, byValue)), line("Highest", slices.MaxFunc(finite, byValue)))
	}
	return want
}

// randomNumbers writes a job whose hosts' clocks differ, and returns the values of each quantity.
func randomNumbers(j *Job, random *rand.Rand, size, steps int) map[string][]value {
	values, id := map[string][]value{}, 0
	files, ahead := []*logs{{}, {}}, []time.Duration{0, time.Duration(random.IntN(3)) * time.Hour}
	for rank := range size {
		files[rank%2].add("hpclog", ahead[rank%2], rank, "info", "start\tsize=%d host=n%d pid=%d _kind=start", size, rank%2, 100+rank)
		barrier(files[rank%2], ahead[rank%2]+time.Second, size, rank, 0, time.Microsecond)
	}
	for range size * steps {
		id++
		rank, odds := random.IntN(size), random.IntN(1000)
		draw := func(name string, x float64) float64 {
			if odds < 3 && random.IntN(2) == 0 {
				x = []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[odds]
			}
			values[name] = append(values[name], value{id, rank, x})
			return x
		}
		at := ahead[rank%2] + 2*time.Second + time.Duration(id)*time.Millisecond
		if random.IntN(4) == 0 {
			files[rank%2].add("stdout", at, rank, "info", "id %d res(u)=%g\t_kind=output", id, draw("res(u) …", random.NormFloat64()))
		} else { // few different values, so that the first of equal ones counts
			files[rank%2].add("solver", at, rank, "info", "id %d took %.2f ms\tloss=%g", id, draw("took …", float64(random.IntN(9))/4), draw("loss", random.ExpFloat64()/float64(id)))
		}
	}
	for host, l := range files {
		j.Write(fmt.Sprintf("logs/run.n%d.log", host), l.String())
	}
	return values
}

func TestFiguresAreThoseOfAllRecordsWhateverTheBudget(t *testing.T) {
	j := NewJob(t)
	j.Write("hpclog-report.html", "")
	browse(j, chromium, func(p *page) {
		exactForOneRank, admitted := 0, 0
		for seed := range uint64(Scaled(5, 40)) {
			random := rand.New(rand.NewPCG(seed, 34))
			size, budget := []int{3, 200, 12}[seed%3], report.Budget{Weight: 300 << random.IntN(4), PageBytes: report.UsualBudget.PageBytes}
			values := randomNumbers(j, random, size, 12_000/size)
			html, _, err := report.Make(t.Context(), store.Input{Paths: []string{j.Path("logs")}}, nil, budget)
			j.Must(err)
			j.Must(os.WriteFile(j.Path("hpclog-report.html"), html, 0o666))
			p.open("")
			p.says("#left-out", `^(9|1[012]),\d+ of 12,\d+ records are left out`)
			for name, all := range values {
				state, rank := url.Values{"number": {name}}, all[random.IntN(len(all))].rank
				p.goTo(state.Encode())
				j.Once(p.figures(), append(figuresOf(all), "These figures are of all records")...)

				p.goTo(state.Encode() + fmt.Sprint("&rank=", rank))
				if figures := p.figures(); strings.Contains(figures, "These figures are of a sample") {
					admitted++
				} else {
					j.Once(figures, figuresOf(slices.DeleteFunc(slices.Clone(all), func(v value) bool { return v.rank != rank }))...)
					exactForOneRank++
				}
				p.goTo(state.Encode() + "&from=3&to=6")
				j.Once(p.figures(), "in the zoomed time.*These figures are of a sample")
			}
			if t.Failed() {
				t.Fatalf("that was seed %d", seed)
			}
		}
		if exactForOneRank == 0 || admitted == 0 {
			t.Errorf("one rank's figures were exact %d times, and of a sample %d times", exactForOneRank, admitted)
		}
	})
}

func TestLargestJobOpensAndShowsItsOddRank(t *testing.T) {
	j, size := NewJob(t), Scaled(10_000, 100_000)
	odd := size - 1234
	generate(j, size, 5, all, func(l *logs, at time.Duration, rank, step int) {
		residual := float64(10-step) + float64(rank%7)/100
		if rank == odd && step > 1 {
			residual = 8.5
		}
		l.add("solver", at+time.Duration(rank)*time.Microsecond, rank, "info", "step %d: residual = %g", step, residual)
		if waited := 4 * time.Second; step == 4 && rank == odd {
			timeInMPI(l, at+time.Second, size, rank, waited/100)
		} else if step == 4 {
			timeInMPI(l, at+time.Second, size, rank, waited)
		}
	})
	show(j, "logs", func(p *page) {
		p.says("#advice", fmt.Sprint("kept waiting for rank ", odd))
		j.Equal("marks", p.marks(), []string{fmt.Sprintf("rank %d: slow", odd)})
		j.Once(p.figures(), "^"+humanize.Comma(int64(5*size))+" values of residual")
		p.says("#chart .u-label", fmt.Sprintf("median\nrank %d$", odd))
	})
}
