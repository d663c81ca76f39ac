package main

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// The figures of a merge.
const (
	recordNanos = "ns a record"
	peakMB      = "Peak MB"
)

const (
	catFew    = "hpclog cat, 1,000 files, 4M records"
	sortFew   = "sort -m, the same"
	catSmall  = "hpclog cat, 10,000 files, 1M records"
	catLarge  = "hpclog cat, 10,000 files, 10M records"
	sortMerge = `$measure sort -m --batch-size=1000 -t '[' -k 3,3 "$0"/*`
	catMerge  = `$measure hpclog cat "$0"`
)

var catGroup = group{"cat", "Merging text logs under ulimit -n 1024", prepareCat, []target{
	atMost(catFew, recordNanos, 1, sortFew),
	atMost(catLarge, recordNanos, 1.5, catSmall),
	atMost(catLarge, peakMB, 512),
}}

// writeJob writes the logs of ranks that keep pace with each other, unless they are there.
func writeJob(kind string, ranks, records int, line func(when string, rank, step int) string) string {
	folder := work(fmt.Sprintf("%s-%d-%d", kind, ranks, records))
	if _, err := os.Stat(folder); err == nil {
		return folder
	}
	check(os.MkdirAll(folder+".new", 0o777))
	random := rand.New(rand.NewPCG(1, 1))
	for rank := range ranks {
		file := must(os.Create(fmt.Sprintf("%s.new/run.%d.log", folder, rank)))
		out := bufio.NewWriter(file)
		for step := range records / ranks {
			when := time.Unix(1.8e9, int64(step)*1e7+random.Int64N(1e7)).UTC().Format("2006-01-02T15:04:05.000000Z")
			must(out.WriteString(line(when, rank, step)))
		}
		check(out.Flush())
		check(file.Close())
	}
	check(os.Rename(folder+".new", folder))
	return folder
}

type lineCounter int

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

func mergeTrial(name, script string, ranks, records int) trial {
	folder := writeJob("job", ranks, records, func(when string, rank, step int) string {
		return fmt.Sprintf("[bench][%s][r%d t%d][info] [ work.h:28 ] step %d residual %f solver cg\n", when, rank, 30000+rank, step, 1/float64(step+1))
	})
	var lines lineCounter
	counted := measured(script, folder)
	counted.Stdout = &lines
	if check(counted.Run()); int(lines) != records {
		check(fmt.Errorf("%s printed %d lines", name, lines))
	}
	return readingTrial(name, script, folder, records)
}

// measured goes through time, since a child of this process would count this process's memory as its own.
func measured(script, folder string) *exec.Cmd {
	return exec.Command("sh", "-c", "ulimit -n 1024; export LC_ALL=C; measure='env time -q -f %M'; "+script, folder)
}

func readingTrial(name, script, folder string, records int) trial {
	return trial{name, []string{recordNanos, peakMB}, func() []float64 {
		timed, began := measured(script, folder), time.Now()
		var peakKiB strings.Builder
		timed.Stderr = &peakKiB
		check(timed.Run())
		return []float64{float64(time.Since(began)) / float64(records), must(strconv.ParseFloat(strings.TrimSpace(peakKiB.String()), 64)) * 1024 / 1e6}
	}}
}

func prepareCat() []trial {
	return []trial{
		mergeTrial(catFew, catMerge, 1000, 4e6), mergeTrial(sortFew, sortMerge, 1000, 4e6),
		mergeTrial(catSmall, catMerge, 10000, 1e6), mergeTrial(catLarge, catMerge, 10000, 10e6),
	}
}
