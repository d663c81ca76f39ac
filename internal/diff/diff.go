// Package diff finds where two runs part.
//
// It reads each run's records once, and keeps what counts of them on a tape for each rank. A rank's records
// are then split into lanes, whose order against each other is chance, and compared lane by lane. Of the
// places where the ranks part, the first is chosen. Memory depends on the number of ranks, and not on the logs' length.
package diff

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/diff/tape"
	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/record/words"
	"github.com/hpclog/hpclog/internal/settings"
)

// Options say what counts as a difference.
type Options struct {
	words.Tolerance
	// Ignore, if set, matches what is left out of each record.
	Ignore *regexp.Regexp
	// Channels, if there are any, say which records count.
	Channels settings.Rules
	// Durations makes numbers with a unit of time count, apart from fields that are durations.
	Durations bool
	// AnyOrder compares all records as it does those of threads.
	AnyOrder bool
}

// Each pair of things has run A's first.
var names = [2]string{"A", "B"}

// Compare returns an error only if it could not read the logs or keep their records.
func Compare(ctx context.Context, logs [2]*store.Logs, options Options) (*Result, error) {
	file, err := tape.Create()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hosts := hostsOf(logs[:]...)
	acrossRanks := areTwoRanks(logs)
	var runs [2][]*run
	var problems [2]error
	var loaders sync.WaitGroup
	for side := range runs {
		loaders.Go(func() {
			runs[side], problems[side] = load(ctx, logs[side], file, &extractor{Options: &options, hosts: hosts, acrossRanks: acrossRanks})
		})
	}
	loaders.Wait()
	if err := cmp.Or(problems[0], problems[1]); err != nil {
		return nil, err
	}
	result := firstToTell(min(len(runs[0]), len(runs[1])), func(i int) *Result {
		a, b := runs[0][i], runs[1][i]
		if acrossRanks {
			ranks := append(a.allRanks(), b.allRanks()...)
			return compareRanksWith(ranks[0], ranks[1:], ranks, &options, hosts)
		}
		return compareLaunches([2]*run{a, b}, &options, hosts)
	})
	if len(runs[0]) != len(runs[1]) {
		result.Unequal = append(result.Unequal, fmt.Sprintf("A has %s, and B has %d", english.Plural(len(runs[0]), "launch", ""), len(runs[1])))
	}
	result.noteUnknownChannels(options.Channels, slices.Concat(runs[:]...))
	for side, l := range logs {
		result.noteUnread(names[side], l.Job)
	}
	result.decide()
	return result, file.Err()
}

func hostsOf(logs ...*store.Logs) words.Hosts {
	hosts := words.Hosts{}
	for _, l := range logs {
		for _, launch := range l.Launches {
			for _, host := range launch.Hosts {
				hosts.Add(host)
			}
		}
	}
	return hosts
}

// inOrder sorts a job's launches so that those of two jobs match. Array tasks start in any order.
func inOrder(launches []*job.Launch) []*job.Launch {
	task := func(l *job.Launch) int {
		_, index, _ := strings.Cut(l.ArrayTask, "_")
		n, _ := strconv.Atoi(index)
		return n
	}
	return slices.SortedStableFunc(slices.Values(launches), func(a, b *job.Launch) int { return task(a) - task(b) })
}

// firstToTell returns the result of the first launch that differs, or else of the first with a limit.
func firstToTell(launches int, compare func(launch int) *Result) (result *Result) {
	var records int
	for i := range launches {
		next := compare(i)
		if records += next.Records; result == nil || next.differs() || len(result.Limits) == 0 && len(next.Limits) > 0 {
			result = next
		}
		if result.differs() {
			break
		}
	}
	result.Records = records
	return result
}

func newResult(a, b *run) *Result {
	return &Result{A: a.heading(), B: b.heading(), Setup: []Setting{}, Unequal: []string{}, Others: []Group{}, Limits: []string{}, Notes: []string{}}
}

func compareLaunches(runs [2]*run, options *Options, hosts words.Hosts) *Result {
	result := newResult(runs[0], runs[1])
	result.compareSetups(runs)
	if result.A.Began.UnixMicro() == result.B.Began.UnixMicro() && result.A.Last.UnixMicro() == result.B.Last.UnixMicro() {
		result.Notes = append(result.Notes, "A and B look like one and the same run; --run chooses others")
	}
	var common []*rankPair
	for _, k := range runs[0].launch.Ranks {
		if other := runs[1].ranks[k.Number]; other != nil {
			common = append(common, &rankPair{runs: runs, sides: [2]*rank{runs[0].ranks[k.Number], other}, number: k.Number, options: options})
		}
	}
	result.noteMissingRanks(runs)
	result.comparePairs(common, hosts)
	return result
}

func (r *Result) comparePairs(pairs []*rankPair, hosts words.Hosts) {
	// Each comparison may hold a block of records, so more of them at once would cost too much memory.
	turns := make(chan struct{}, min(runtime.GOMAXPROCS(0), 4))
	var comparers sync.WaitGroup
	for _, pair := range pairs {
		turns <- struct{}{}
		comparers.Go(func() { pair.compare(hosts); <-turns })
	}
	comparers.Wait()

	var partings []*parting
	var limits, notes remarks
	for _, pair := range pairs {
		r.Records += pair.agreed
		limits.add(pair.number, pair.limits)
		notes.add(pair.number, pair.notes)
		if pair.first != nil {
			partings = append(partings, pair.first)
		} else if len(pair.limits) == 0 {
			r.Same.Add(pair.number)
		}
	}
	r.Limits, r.Notes = append(r.Limits, limits.lines()...), append(r.Notes, notes.lines()...)
	if len(partings) > 0 {
		r.First, r.Others = sumUp(partings)
	}
}

// noteUnknownChannels tells of those that were asked for, since a typo would leave records out.
func (r *Result) noteUnknownChannels(rules settings.Rules, runs []*run) {
	for _, rule := range rules {
		isKnown := rule.Level == settings.Off
		for _, own := range runs {
			for name := range own.channels {
				isKnown = isKnown || settings.Rules{rule}.Level(name, settings.Off) != settings.Off
			}
			isKnown = isKnown || own.setup.captures(rule.Name)
		}
		if !isKnown {
			r.Limits = append(r.Limits, fmt.Sprintf("the logs have no channel %q", rule.Name))
		}
	}
}

func (r *Result) noteMissingRanks(runs [2]*run) {
	if r.A.Size != r.B.Size && runs[0].launch.Size > 0 && runs[1].launch.Size > 0 {
		r.Unequal = append(r.Unequal, fmt.Sprintf("A has %s, and B has %d", english.Plural(r.A.Size, "rank", ""), r.B.Size))
	}
	for side, own := range runs {
		var logged settings.Ranks
		for _, k := range own.launch.Ranks {
			logged.Add(k.Number)
		}
		var absent settings.Ranks
		for _, k := range runs[1-side].launch.Ranks {
			if !logged.Has(k.Number) && (k.Number < own.launch.Size || own.launch.Size == 0) {
				absent.Add(k.Number)
			}
		}
		if own.launch.Ranks[0].Main.Wrapper != 0 {
			absent.AddAll(logged.AbsentBelow(own.launch.Size))
		} else if silent := logged.AbsentBelow(own.launch.Size); silent.Len() > absent.Len() {
			// Without hpclog run, a rank that logs nothing has no log.
			r.Notes = append(r.Notes, fmt.Sprintf("%s has no log of %s", names[side], judge.Named(silent)))
		}
		if absent.Len() > 0 {
			r.Limits = append(r.Limits, fmt.Sprintf("%s has no log of %s", names[side], judge.Named(absent)))
		}
	}
}

func (r *Result) noteUnread(name string, j *job.Job) {
	if j.MayHideMore && len(j.Unread) > 0 {
		r.Limits = append(r.Limits, fmt.Sprintf("not all of %s could be read: %s", name, j.Unread[0]))
	}
	if j.Skipped != "" {
		r.Notes = append(r.Notes, name+": "+j.Skipped)
	}
}

// remark is a limit or a note on one rank. Those with the same text are told together, with the first one's example.
type remark struct{ text, example string }

type remarks struct {
	all   []remark
	ranks map[string]*settings.Ranks
}

func (r *remarks) add(rank int, more []remark) {
	for _, one := range more {
		if r.ranks == nil {
			r.ranks = map[string]*settings.Ranks{}
		}
		if r.ranks[one.text] == nil {
			r.all, r.ranks[one.text] = append(r.all, one), new(settings.Ranks)
		}
		r.ranks[one.text].Add(rank)
	}
}

func (r *remarks) lines() (lines []string) {
	for _, one := range r.all {
		line := judge.Named(*r.ranks[one.text]) + ": " + one.text
		if one.example != "" {
			line += ", as in: " + one.example
		}
		lines = append(lines, line)
	}
	return lines
}
