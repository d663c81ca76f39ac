package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The figures of reading, in milliseconds unless they say otherwise.
const (
	findWord    = "A rare word"
	findNumber  = "A rare number"
	byLevel     = "By level"
	byTime      = "By time"
	byRank      = "By rank"
	byChannel   = "By channel"
	byPlace     = "By place"
	notChannel  = "Not a channel"
	noSuchKey   = "A key that no record has"
	inContext   = "A rare word, -C 2"
	byStatement = "Counts by statement"
	lastTen     = "The last 10"
	lastSmall   = "The same of an eighth"
	everything  = "All, as text"
	onOneCore   = "The same on one core"
	allMB       = "Peak MB for all"
	smallMB     = "The same for an eighth"
)

const (
	ripgrep, inText, inJSON      = "ripgrep on the text", "Text", "JSON"
	inBinary, inCompressed       = "Binary", "Binary, compress=true"
	inNodeFile, releasedNodeFile = "Binary, 8 ranks in one file", releasedCommit + ", 8 ranks in one file"
)

var readingGroup = group{"reading", "Reading 8M records, ms", prepareReading, slices.Concat(
	each([]string{inText, inJSON, inBinary}, []string{findWord, findNumber}, func(c, figure string) target { return atMost(c, figure, 2, ripgrep) }),
	each([]string{inBinary}, []string{byLevel, byTime, byRank, byChannel, byPlace, notChannel, noSuchKey}, func(c, figure string) target { return atMost(c, figure, 0.2).of(ripgrep, findWord) }),
	each([]string{inText, inJSON, inBinary}, []string{lastTen}, func(c, figure string) target { return atMost(c, figure, 1.25).of(c, lastSmall) }),
	[]target{
		atMost(inBinary, everything, 0.5, releasedBinary), atMost(inNodeFile, everything, 0.5, releasedNodeFile),
		atMost(inBinary, everything, 0.75).of(inBinary, onOneCore), atMost(inBinary, allMB, 1.25).of(inBinary, smallMB),
	},
)}

func each(contenders, figures []string, targetOf func(contender, figure string) target) (all []target) {
	for _, contender := range contenders {
		for _, figure := range figures {
			all = append(all, targetOf(contender, figure))
		}
	}
	return all
}

const (
	readRecords = 8_000_000
	// native/hpclog.c logs this once, at the level warn and on the channel rare, in the middle of its work.
	rareWord = "diverged"
	rareText = "step 765432 "
)

// writeLog has ranks write one file at the same time. If that is only one, another adds a short file from the time later on.
func writeLog(program, name string, ranks, records int) (folder, later string) {
	folder, options, _ := strings.Cut(work("reading", name), "?")
	check(os.RemoveAll(folder))
	run := func(first, ranks, records int) {
		cpuTime(func() { // which waits for the drains
			var started []*exec.Cmd
			for rank := first; rank < first+ranks; rank++ {
				output := "run" + filepath.Ext(folder)
				if first+ranks > 2 {
					output = "%n" + filepath.Ext(folder)
				}
				cmd := exec.Command(program, "sustained", strconv.Itoa(records/ranks), filepath.Join(folder, output)+"?max_size=10GB&"+options)
				cmd.Env = append(os.Environ(), fmt.Sprint("PMIX_RANK=", rank), fmt.Sprint("PMIX_NAMESPACE=", os.Getpid(), ".", first))
				check(cmd.Start())
				started = append(started, cmd)
			}
			for _, cmd := range started {
				check(cmd.Wait())
			}
		})
	}
	run(0, ranks, records)
	later = time.Now().UTC().Format(time.RFC3339Nano)
	if ranks == 1 {
		run(1, 1, 100)
	}
	return folder, later
}

// timed runs a command once for its number of lines, and makes a trial of it.
func timed(contender, figure string, lines int, words ...string) trial {
	var printed lineCounter
	counted := exec.Command(words[0], words[1:]...)
	counted.Stdout = &printed
	if check(counted.Run()); int(printed) != lines {
		check(fmt.Errorf("%v printed %d lines, not %d", words, printed, lines))
	}
	return trial{contender, []string{figure}, func() []float64 {
		var took []float64
		for began := time.Now(); len(took) == 0 || time.Since(began) < 300*time.Millisecond; {
			start := time.Now()
			cmd := exec.Command(words[0], words[1:]...)
			if lines < readRecords/8 { // ripgrep stops at the first match if its output is /dev/null
				cmd.Stdout = &printed
			}
			check(cmd.Run())
			took = append(took, time.Since(start).Seconds()*1e3)
		}
		slices.Sort(took)
		return took[len(took)/2:][:1]
	}}
}

func peakOfAll(figure, path string) trial {
	inner := readingTrial(inBinary, catMerge, path, 1)
	return trial{inBinary, []string{figure}, func() []float64 { return inner.run()[1:] }}
}

func prepareReading() (all []trial) {
	const later, own = 100 + 1 + 2, 2 // the last rank's records; a process's start and end
	program := ours("rare", "cc", "-DRARE").command[0]
	for _, form := range [][2]string{{inText, ".log"}, {inJSON, ".jsonl"}, {inBinary, ".hlog"}, {inCompressed, "-zstd.hlog?compress=true"}} {
		name := form[0]
		path, since := writeLog(program, "large"+form[1], 1, readRecords)
		small, _ := writeLog(program, "small"+form[1], 1, readRecords/8)
		if name == inText {
			large := filepath.Join(path, "run.r0.log") // given a folder, it is slower
			all = append(all, timed(ripgrep, findWord, 1, "rg", rareWord, large), timed(ripgrep, findNumber, 1, "rg", rareText, large))
		}
		cat := func(figure string, lines int, flags ...string) {
			all = append(all, timed(name, figure, lines, append([]string{"hpclog", "cat"}, flags...)...))
		}
		cat(findWord, 2, path, "--grep", rareWord)
		cat(findNumber, 1, path, "--grep", rareText)
		cat(lastTen, 10, path, "--tail", "10")
		cat(lastSmall, 10, small, "--tail", "10")
		if name == inText || name == inJSON {
			continue
		}
		cat(byLevel, 2, path, "--level", "warn")
		cat(byTime, later, path, "--since", since)
		cat(byRank, later, path, "--rank", "1")
		cat(byChannel, 2, path, "--channel", "rare")
		cat(byPlace, 2*own, path, "--place", "hpclog:0") // the program has all its statements at one line
		cat(notChannel, 2+2*own, path, "-v", "--channel", "bench")
		cat(noSuchKey, 0, path, "--field", "absent")
		cat(inContext, 2*5, path, "--grep", rareWord, "-C", "2")
		cat(byStatement, 3, path, "--count-by", "statement")
		if cat(everything, readRecords+1+own+later, path); name == inBinary && runtime.NumCPU() > 1 {
			all = append(all, timed(name, onOneCore, readRecords+1+own+later, "taskset", "-c", "0", "hpclog", "cat", path), peakOfAll(allMB, path), peakOfAll(smallMB, small))
		}
	}
	shared, _ := writeLog(program, "node.hlog", 8, readRecords)
	all = append(all, timed(inNodeFile, everything, readRecords+8*(1+own), "hpclog", "cat", shared))
	if build := releasedBuild(); build != "" {
		program, hpclog := builtWith(build, "released rare", "cc", "-DRARE").command[0], filepath.Join(build, "bin", "hpclog")
		path, _ := writeLog(program, "released.hlog", 1, readRecords)
		shared, _ := writeLog(program, "released-node.hlog", 8, readRecords)
		all = append(all, timed(releasedBinary, everything, readRecords+1+own+later, hpclog, "cat", path), timed(releasedNodeFile, everything, readRecords+8*(1+own), hpclog, "cat", shared))
	}
	return all
}
