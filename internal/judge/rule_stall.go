package judge

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// findStall is for a job in which no rank shows progress, and no call explains that. It needs HPCLOG_HANG.
//
// The job is hung only if every rank is certainly stalled. Otherwise it may be working, and this says what was seen.
func (in *inquiry) findStall() {
	if len(in.causesOfDeath()) > 0 || in.found(func(f Finding) bool { return f.hang || f.weight == cause }) {
		return
	}
	left := only(in.ranks, func(k *rank) bool { return !k.isOver() })
	is := func(state string) func(*rank) bool {
		return func(k *rank) bool { return k.stall() != nil && k.stall().State == state }
	}
	if prompted := in.ranksThat(is(record.AtPrompt)); prompted.Len() > 0 {
		in.note("%s waiting for input at a terminal", were(prompted))
		return
	}
	if len(left) == 0 || !in.hasEveryLog() || slices.ContainsFunc(left, func(k *rank) bool { return k.stall() == nil }) {
		for _, d := range describeStalls(only(left, is(record.Stalled))).details {
			in.note("%s stalled while others went on: %s", were(d.Ranks), d.Text)
		}
		return
	}
	all := describeStalls(left)
	first := all.details[0]
	f := Finding{Kind: "stall", Ranks: all.ranks, Place: first.Place, witness: in.rank(first.Ranks.First())}
	for _, k := range left {
		f.time = max(f.time, k.Correct(k.stall().Since))
	}
	if len(all.details) > 1 {
		f.Details = all.details
	}
	lasted := max(in.lastSeen()-f.time, in.hangLimit)
	if len(only(left, is(record.Stalled))) == len(left) {
		// A rank may be waiting for another in a way that no log shows.
		if f.weight = cause; len(all.details) > 1 || strings.HasPrefix(first.Text, record.Locked) && len(in.ranks) > 1 {
			f.weight = symptom
		}
		f.Summary = fmt.Sprintf("%s stalled for %v: %s", were(first.Ranks), age(lasted), first.Text)
		f.Details = append(f.Details, f.witness.killedJustBefore(f.time)...)
		in.findHang(f)
		return
	}
	in.QuietFor = time.Duration(lasted)
	seen := fmt.Sprintf("no rank printed anything or read or wrote a file for %v; %s %s", age(lasted), were(first.Ranks), first.Text)
	if !slices.ContainsFunc(left, (*rank).isLive) || in.firstRequest() != nil {
		f.Kind, f.Summary = "quiet", "the job may have been hung, or only slow: "+seen
		in.find(f)
		return
	}
	in.note("%s", seen)
	for _, d := range all.details[1:] {
		in.note("%s %s", were(d.Ranks), d.Text)
	}
}

// isOver reports whether the rank has ended by itself.
func (k *rank) isOver() bool {
	return k.hasEnded() && k.askedToEnd() == nil && (k.death == nil || k.death.origin != outside)
}

// stall returns nil unless the rank showed no progress at the end of its log, or when it was told to end.
func (k *rank) stall() *job.Stall {
	stall, asked := k.Main.Waits().Stall, k.askedToEnd()
	if stall == nil || k.isOver() || k.Main.Cut || k.Main.MayLackErrors && stall.Since < k.Main.LastGap {
		return nil
	}
	if stall.Until != 0 && (asked == nil || stall.Until < asked.Time) || asked != nil && stall.Since > asked.Time {
		return nil
	}
	return stall
}

// lastSeen returns when the job was told to end, or else the time of its last record.
func (in *inquiry) lastSeen() int64 {
	if asked := in.firstRequest(); asked != nil {
		return asked.Time
	}
	return min(in.firstDeath(), in.launch.Last)
}

// describeStalls has the odd ones first. Ranks that circle at the same lines are alike, though each was seen at only some.
func describeStalls(ranks []*rank) (all table) {
	var loops []loop
	for _, k := range ranks {
		stall := k.stall()
		lines := stall.Lines.List()
		if !stall.Calling && (!stall.Busy || len(lines) == 0) {
			text := cmp.Or(stall.Doing, "not seen") + stall.Where()
			if len(ranks) > 1 {
				text = pids.ReplaceAllString(text, "$1")
			}
			if stall.LockedThreads > 0 {
				text += fmt.Sprintf("; its %d threads wait for each other", stall.LockedThreads)
			}
			all.add(k.Number, text, stall.Place)
			continue
		}
		at := slices.IndexFunc(loops, func(l loop) bool {
			return l.calls == stall.Calling && (len(lines) == 0 || slices.ContainsFunc(lines, l.has))
		})
		if at < 0 {
			at, loops = len(loops), append(loops, loop{calls: stall.Calling, place: stall.Place})
		}
		loops[at].ranks = append(loops[at].ranks, k.Number)
		for _, line := range lines {
			if !loops[at].has(line) {
				loops[at].lines = append(loops[at].lines, line)
			}
		}
	}
	for _, l := range loops {
		text := l.String()
		for _, number := range l.ranks {
			all.add(number, text, l.place)
		}
	}
	slices.SortStableFunc(all.details, func(a, b Detail) int { return a.Ranks.Len() - b.Ranks.Len() })
	return all
}

// loop is the lines at which some ranks were seen to run, or to make calls.
type loop struct {
	calls bool
	place job.Place
	lines []record.Frame
	ranks []int
}

func (l loop) has(line record.Frame) bool {
	return slices.ContainsFunc(l.lines, func(f record.Frame) bool { return placeOf(f) == placeOf(line) })
}

func (l loop) String() string {
	const mostLines = 8
	lines := slices.SortedFunc(slices.Values(l.lines[:min(len(l.lines), mostLines)]), func(a, b record.Frame) int {
		return cmp.Or(strings.Compare(path.Base(a.File), path.Base(b.File)), a.Line-b.Line)
	})
	var places []string
	for _, f := range lines {
		places = append(places, fmt.Sprintf("%s:%d", path.Base(f.File), f.Line))
	}
	text := "running"
	if l.calls {
		text = "still making calls"
	}
	return strings.TrimSuffix(text+" at "+english.WordSeries(places, "and"), " at ")
}

// stalledSince returns the zero time unless every rank is stalled, or waits in a call for one that will never come.
func (in *inquiry) stalledSince() time.Time {
	var since int64
	waits := false
	for _, k := range in.ranks {
		switch stall := k.stall(); {
		case k.hasEnded():
		case stall == nil || stall.Until != 0 || stall.State != record.Stalled && stall.State != record.Waiting:
			return time.Time{}
		default:
			since, waits = max(since, k.Correct(stall.Since)), waits || stall.State == record.Waiting
		}
	}
	explained := len(in.causesOfDeath()) > 0 || in.found(func(f Finding) bool { return slices.Contains([]string{"deadlock", "mismatch", "absence"}, f.Kind) })
	if since == 0 || in.launch.Size == 0 || !in.hasEveryLog() || waits && !explained {
		return time.Time{}
	}
	return time.Unix(0, since).UTC()
}
