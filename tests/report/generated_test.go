//go:build linux

package report

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

// These tests are on logs that they write themselves, most of large jobs.

type logs struct{ strings.Builder }

func (l *logs) add(channel string, at time.Duration, rank int, level, layout string, arguments ...any) {
	l.WriteString(LogLine(channel, at, rank, level, fmt.Sprintf(layout, arguments...)))
}

// generate writes a job in which each rank for which present holds logs some steps of a second, and ends.
func generate(j *Job, size, steps int, present func(rank int) bool, step func(l *logs, at time.Duration, rank, step int)) {
	nodes := map[int]*logs{}
	for n := -1; n <= steps; n++ {
		at := time.Duration(n+1) * time.Second
		for rank := range size {
			if !present(rank) {
				continue
			} else if nodes[rank/128] == nil {
				nodes[rank/128] = new(logs)
			}
			switch l := nodes[rank/128]; n {
			case -1:
				l.add("hpclog", at, rank, "info", "start\tsize=%d host=n%d pid=%d _kind=start", size, rank/128, 100+rank)
			case steps:
				l.add("hpclog", at, rank, "info", "end\tstatus=0 _kind=end")
			default:
				step(l, at, rank, n)
			}
		}
	}
	for node, l := range nodes {
		j.Write(fmt.Sprintf("logs/run.n%d.log", node), l.String())
	}
}

func all(int) bool { return true }

func barrier(l *logs, at time.Duration, size, rank, step int, waited time.Duration) {
	l.add("mpi", at, rank, "debug", "MPI_Barrier\tcall=MPI_Barrier comm=world size=%d seq=%d duration_ns=%d _kind=call", size, step+1, waited)
}

func timeInMPI(l *logs, at time.Duration, size, rank int, waited time.Duration) {
	l.add("mpi", at, rank, "info", "time\tsize=%d duration_ns=%d waited_ns=%d polled_ns=0 _kind=time_in_mpi", size, at, waited)
}

const labelsOverlap = `["#names > *", "#notes span"].some((s) => $$(s).map((e) => e.getBoundingClientRect()).some((box, i, all) => i > 0 && box.top < all[i - 1].bottom))`

func TestLargeJobMarksEveryBlamedRankAndCountsOddOnes(t *testing.T) {
	for _, size := range []int{1000, 10000}[:Scaled(1, 2)] {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			const steps = 8
			j := NewJob(t)
			generate(j, size, steps, func(rank int) bool { return rank != 500 }, func(l *logs, at time.Duration, rank, step int) {
				if rank == 501 {
					return
				}
				waited, residual := 800*time.Millisecond, fmt.Sprint(1/float64(step+2))
				if rank >= 600 && rank < 640 {
					waited = time.Millisecond
				} else if rank == 321 && step >= 5 {
					residual = map[int]string{5: "7000", 6: "NaN", 7: "+Inf"}[step]
				}
				barrier(l, at, size, rank, step, waited)
				l.add("solver", at, rank, "info", "step %d of rank %d\tresidual=%s", step, rank, residual)
				if step == steps-1 {
					timeInMPI(l, at, size, rank, steps*waited)
				}
				if step == steps-1 && (rank == 77 || rank == 78 || rank == size-1) {
					l.add("stderr", at, rank, "info", "last words of %d\t_kind=output", rank)
					l.add("crash", at, rank, "fatal", "rank %d: got a signal\tsignal=SIG%[1]d _kind=crash", rank)
				}
			})
			show(j, "logs", func(p *page) {
				last := size - 1
				j.Equal("marks", p.marks(), []string{
					"rank 77: crash", "rank 78: crash", fmt.Sprintf("rank %d: crash", last), "rank 321: nan", "rank 600: differs", "rank 601: differs", "rank 602: differs",
				})
				p.holds("the picture of all ranks has their marks, and those of absent ones", `$$("#notes i.blamed").length === 2 && $$("#notes i.absent").length > 0`)
				p.says("#marks p", fmt.Sprintf(`Blamed \(crash\): ranks 77-78,%d\n`, last), "40 ranks are unlike the others: ranks 600-639",
					"rank 600 spent 8ms in MPI, and the median rank 6.4s", "No log, and so not compared: rank 500", "silent, and so not compared: rank 501")
				p.says("#evidence article", "step 7 of rank 78.*last words of 78")
				for _, width := range []int{400, 1300} {
					p.resize(width, 1200)
					p.holds("labels are apart", "!"+labelsOverlap)
					p.holds("nothing is cut off", cutOff+` === ""`)
				}

				j.Once(p.figures(), "2 of them NaN or infinite", "First NaN or infinity: NaN, on rank 321 at 7", "Highest: 7000, on rank 321")
				p.says("#chart .u-label", "highest\nlowest\nmedian\n", "rank 321")

				p.enter("rank", fmt.Sprintf("499-502,%d", last))
				j.Equal("marks", p.marks(), []string{"rank 500: no log", "rank 501: no trace", fmt.Sprintf("rank %d: crash", last)})
				p.enter("rank", "")
				p.enter("search", "step 3 of rank 987\\b")
				j.Once(p.rows(), `^4.000000s r987 step 3 of rank 987 residual=0.2$`)
				p.enter("search", "")
				p.drag(p.at("#lanes", 0.4, 0.7), p.at("#lanes", 0.6, 0.7))
				if at := p.firstTime(); at != 4 {
					t.Errorf("after a drag from 3.6 s on, the list begins at %v", at)
				}
				p.eval(`$("#list").scrollTop = 1e9`)
				j.Once(p.rows(), fmt.Sprintf(`r%d end status=0$`, last))
				p.holds("the timeline follows the list, and few rows exist", `$("#pointed").textContent.endsWith("to 9.00s") && $$("#list .record").length < 200`)
			})
		})
	}
}

func TestOnlyAJobThatIsKnownToHaveEndedWellIsGreen(t *testing.T) {
	j := NewJob(t)
	work := func(l *logs, at time.Duration, rank, step int) { barrier(l, at, 100, rank, step, time.Millisecond) }
	generate(j, 100, 2, all, work)
	whole := j.Read("logs/run.n0.log")
	without := func(part string) (rest string) {
		for line := range strings.Lines(whole) {
			if !strings.Contains(line, part) {
				rest += line
			}
		}
		return rest
	}
	show(j, "logs", func(p *page) {
		p.says("#verdict.good .fine", `^The job succeeded`)
		for doubt, log := range map[string]string{
			"no end of ranks 0-99":           without("_kind=end"),
			"there is no log of rank 42":     without("[r42 "),
			"does not say which ranks ended": without("[hpclog]"),
			"rank 3 lost 5 records":          whole + LogLine("hpclog", 3*time.Second, 3, "warn", "lost\tlost=5 output=run.log _kind=loss"),
		} {
			j.Write("logs/run.n0.log", log)
			j.Run(Hpclog(), "report", "logs").Exits(0)
			p.open("")
			p.says("#verdict.unsure", "The outcome is unknown", doubt)
		}
	})
}

func TestThumbOfTheListFollowsThePointer(t *testing.T) {
	j := NewJob(t)
	generate(j, 100, 30, all, func(l *logs, at time.Duration, rank, step int) {
		l.add("solver", at, rank, "info", "%s", strings.Repeat("tall ", 20*(step%5)))
	})
	show(j, "logs", func(p *page) {
		thumb, bottom := p.at("#list", 1, 0), p.at("#list", 1, 1)
		thumb.x, thumb.y = thumb.x-8, thumb.y+26
		left := map[string]any{"button": "left", "clickCount": 1, "buttons": 1}
		p.mouse("mouseMoved", thumb, nil)
		p.mouse("mousePressed", thumb, left)
		for step := 1.0; step <= 20; step++ {
			p.mouse("mouseMoved", point{thumb.x, thumb.y + (bottom.y-thumb.y-15)*step/20}, left)
			if at := p.firstTime(); step == 10 && (at < 13 || at > 18) {
				t.Errorf("half way down a run of 31 s, the list is at %v s", at)
			}
		}
		p.mouse("mouseReleased", point{thumb.x, bottom.y - 15}, map[string]any{"button": "left", "clickCount": 1})
		j.Once(p.rows(), "r99 end status=0$")

		p.click("#list .record:last-child")
		p.eval("history.back()")
		j.Eventually("Back undoes the selection", func() bool { return strings.HasPrefix(p.text("#details"), "Select a record") })
	})
}

func TestTextStaysText(t *testing.T) {
	const trap = `</script><img src=x onerror=document.title='run'>"'&{{.}}$(touch${IFS}ran)`
	j, l := NewJob(t), new(logs)
	l.add("hpclog", -time.Hour, 0, "info", "start\tsize=1 host=n0 pid=6 _kind=start")
	l.add("hpclog", -time.Hour, 0, "info", "end\tstatus=0 _kind=end")
	l.add("hpclog", 0, 0, "info", "start\tsize=1 host=<b> pid=7 command=%q _kind=start", trap)
	l.add("stderr", time.Second, 0, "info", "%s\t_kind=output", trap)
	l.add("<b>", 2*time.Second, 0, "fatal", "%s\t%[1]q=1.5 <b>=%[1]q", trap)
	l.add("mem", 3*time.Second, 0, "debug", "nativeAlloc\tspace=<b> address=0x10 bytes=4096 _kind=alloc")
	j.Write("it's <b>.log", l.String())
	show(j, "it's <b>.log", func(p *page) {
		p.click("#verdict .link")
		p.at("#memory .chart", 0, 0)
		for _, selector := range []string{"h1", "#evidence pre", "#details pre", "#details dt", "#details dd", "#number option", "#list bdi"} {
			if !strings.Contains("\n"+p.text(selector)+"\n", "\n"+trap+"\n") {
				t.Errorf("%s has %s", selector, p.text(selector))
			}
		}
		j.Once(p.figures(), "^1 value of "+regexp.QuoteMeta(trap))
		p.says("#memory h3, #memory .u-label", "^<b> peak 4 KB, on rank 0\ntime\nlargest\nmedian$")
		p.click("#plain")
		p.enter("search", trap)
		p.says("#shown", "^2 of 4 records")
		p.holds("no markup has got in", `!$("img, b") && document.title !== "run"`)

		p.says("#left-out", "Left out as of another run.*: 2 records")
		if found := j.Shell(p.text("#left-out code")).Quiet().Stdout; strings.Count(found, "\n") != 2 || j.Shell("test -e ran").Status == 0 {
			t.Errorf("%s gives %s", p.text("#left-out code"), found)
		}
	})
}

func TestPipeGivesTheSamePage(t *testing.T) {
	j := NewJob(t)
	generate(j, 4, 3, all, func(l *logs, at time.Duration, rank, step int) { barrier(l, at, 4, rank, step, time.Millisecond) })
	named := j.Run(Hpclog(), "report", "logs", "-o", "-").Quiet().Stdout
	if piped := j.Shell("hpclog report - -o - <logs/run.n0.log").Quiet().Stdout; piped != strings.Replace(named, j.Path("logs"), "LOGS", 1) {
		t.Error("the pages differ")
	}
}

func TestSkewedClocksAreCorrectedAndStillShown(t *testing.T) {
	j := NewJob(t)
	for rank, ahead := range []time.Duration{0, time.Hour} {
		l := new(logs)
		l.add("hpclog", ahead, rank, "info", "start\tsize=2 host=n%d pid=7 _kind=start", rank)
		barrier(l, ahead+time.Second, 2, rank, 0, time.Millisecond)
		l.add("solver", ahead+time.Duration(3-rank)*time.Second, rank, "info", "word of %d", rank)
		j.Write(fmt.Sprintf("logs/run.%d.log", rank), l.String())
	}
	show(j, "logs", func(p *page) {
		p.enter("channel", "solver")
		j.Once(p.rows(), "^2.000000s r1 word of 1\n3.000000s r0 word of 0$")
		p.click("#list .record")
		p.says("#details dd", "^2027-01-15T09:00:02.000000Z\n2.000000s, corrected")
	})
}

func TestMillionRecordsFitThePage(t *testing.T) {
	j, random := NewJob(t), rand.New(rand.NewPCG(1, 2))
	generate(j, 1000, 500, all, func(l *logs, at time.Duration, rank, step int) {
		at += time.Duration(rank%128) * time.Millisecond
		barrier(l, at, 1000, rank, step, time.Duration(5e8+random.IntN(1e8)))
		l.add("solver", at+time.Duration(random.IntN(1e6)), rank, "info", "iteration\tstep=%d residual=%v", step, random.Float64())
	})
	show(j, "logs", func(p *page) {
		if size := len(j.Read("hpclog-report.html")); size > 20e6 {
			t.Errorf("the page has %d bytes", size)
		}
		p.says("#shown", "^1,002,000 of 1,002,000 records$")
		p.open("#search=step%3D499+&rank=999")
		j.Once(p.rows(), `^8m20.10\d+s r999 iteration step=499 residual=\S+$`)
	})
}
