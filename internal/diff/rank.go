package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hpclog/hpclog/internal/diff/tape"
	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/words"
)

// rankPair is the comparison of one rank in the two runs, or of two ranks. number is that of B's.
type rankPair struct {
	runs    [2]*run
	sides   [2]*rank
	number  int
	options *Options
	// unshared is nil unless ranks are compared with each other.
	unshared *unshared

	// first is nil if the rank does not part.
	first         *parting
	agreed        int
	limits, notes []remark
	lastSame      [2]*tape.Record
}

// plan says how a rank's records are compared. It is dropped afterwards, which spares a large job the memory.
type plan struct {
	*rankPair
	comparer words.Comparer
	endings  [2]ending
	// statements are those of all parts of a side.
	statements [2]map[uint64]*statement
	orders     map[uint64]order
	unlisted   order
	hasThreads bool
	// uneven are the limited statements of which the runs may have logged different calls.
	uneven map[uint64]bool
	// workerFields joins those of all parts.
	workerFields map[string]int
	// These are the first records whose durations differ, and whose context is left out.
	otherDuration, withContext *tape.Record
	channels                   map[string]channel
	// stopsShort is set once a log without an end is found to have fewer records than the other.
	stopsShort bool
}

// channel is what the two runs have in common on one.
type channel struct {
	// least is the lowest level that both have logged.
	least record.Level
	// inFlight is set if a flight recorder has kept it in either run.
	inFlight bool
}

func (pair *rankPair) compare(hosts words.Hosts) {
	p := &plan{rankPair: pair, comparer: words.Comparer{Tolerance: pair.options.Tolerance, Hosts: hosts, CountsDurations: pair.options.Durations}}
	for side, k := range p.sides {
		p.endings[side], p.comparer.IDs[side] = endingOf(k.Rank), p.runs[side].idsOf(k)
	}
	p.sortStatements()
	p.sortChannels()
	var found []*parting
	for _, id := range p.lanes() {
		if at := p.newLane(id).compare(); at != nil {
			found = append(found, at)
		}
	}
	found = append(found, p.compareUneven()...)
	p.noteGaps()
	p.noteLeftOut()
	p.first = p.choose(found)
	if len(p.channels) == 0 {
		p.notes = append(p.notes, remark{text: "no records in A or B"})
	}
}

// idsOf leaves out small ids, as in containers: a count is too likely to be one of those.
func (r *run) idsOf(k *rank) map[float64]bool {
	const least = 300
	batchJob, _ := strconv.Atoi(r.launch.Job)
	ids := map[float64]bool{float64(batchJob): true}
	for _, p := range k.Processes {
		ids[float64(p.PID)], ids[float64(p.Parent)] = true, true
	}
	for _, p := range k.parts {
		for _, thread := range p.threads {
			ids[float64(thread)] = true
		}
	}
	maps.DeleteFunc(ids, func(id float64, _ bool) bool { return id < least })
	return ids
}

// sortStatements keeps the order of those that only the rank's main thread has logged, in both runs.
func (p *plan) sortStatements() {
	p.orders, p.uneven, p.workerFields = map[uint64]order{}, map[uint64]bool{}, map[string]int{}
	hasUnlisted := false
	for side, k := range p.sides {
		all := map[uint64]*statement{}
		var threads []int32
		for _, part := range k.parts {
			for id, s := range part.statements {
				if all[id] == nil {
					all[id] = new(*s)
				} else {
					all[id].add(s)
				}
			}
			for place, count := range part.workerFields {
				p.workerFields[place] = max(p.workerFields[place], count)
			}
			if part.stream == "" {
				threads, p.unlisted, hasUnlisted = append(threads, part.threads...), max(p.unlisted, part.unlisted), hasUnlisted || part.hasUnlisted
			}
		}
		main := int32(k.Caller.PID)
		if len(threads) > 0 && !slices.Contains(threads, main) {
			main = threads[0]
		}
		p.hasThreads = p.hasThreads || slices.ContainsFunc(threads, func(thread int32) bool { return thread != main })
		for id, s := range all {
			p.orders[id] = max(p.orders[id], s.order)
			if s.order == fixed && s.thread != main {
				p.orders[id] = free
			}
		}
		p.statements[side] = all
	}
	if p.hasThreads && p.unlisted == fixed {
		p.unlisted = free
	}
	for id := range p.orders {
		a, b := cmp.Or(p.statements[0][id], new(statement)), cmp.Or(p.statements[1][id], new(statement))
		if hasUnlisted && min(a.records, b.records) == 0 { // the other run may have it without saying so
			p.orders[id] = max(p.orders[id], p.unlisted)
		}
		if min(a.records, b.records) > 0 && (a.held != 0 || b.held != 0) && (a.held == varies || a.held != b.held || a.isShared() || b.isShared()) {
			p.uneven[id] = true
		}
	}
}

// takes reports whether a record is compared at all. It also cuts off the main thread's context where other threads
// share the statement: a new thread has no context, and chance decides which thread gets which work. A context's fields come last.
func (p *plan) takes(r *tape.Record) bool {
	if r.Level < p.channels[r.Channel].least || p.unshared.has(r) {
		return false
	}
	if most, isShared := p.workerFields[r.Place]; isShared && r.Statement != lastCalls && countFields(r.Text) > most {
		r.Shown, r.Text = cmp.Or(r.Shown, r.Text), withFields(r.Text, most)
		if p.withContext == nil {
			p.withContext = r.Detached()
		}
	}
	return true
}

func (p *plan) noteLeftOut() {
	if r := p.otherDuration; r != nil {
		p.notes = append(p.notes, remark{"numbers with a unit of time differ, and count only with --durations", shown(r).line()})
	}
	if r := p.withContext; r != nil {
		p.notes = append(p.notes, remark{"where threads share a statement, the context that only the main thread has is not compared", shown(r).line()})
	}
	if a, b := p.endings[0], p.endings[1]; a.how == "" && !a.isOpen || b.how == "" && !b.isOpen || a.how == "" && b.how == "" && len(p.limits) == 0 {
		p.notes = append(p.notes, remark{text: "the exit status is not in the log, and so is not compared"})
	}
}

// find returns an example for a remark.
func find(ranks []*rank, wanted func(*tape.Record) bool) string {
	for _, k := range ranks {
		for _, part := range k.parts {
			if r := tape.Read([]*tape.Tape{part.tape}, wanted).Record(); r != nil {
				return shown(r).line()
			}
		}
	}
	return ""
}

// sortChannels goes by the records, since no log says which channels were on.
func (p *plan) sortChannels() {
	own, inFlight := [2]levels{{}, {}}, map[string]bool{}
	var isTraced [2]bool
	for side, k := range p.sides {
		for _, part := range k.parts {
			for name, level := range part.levels {
				own[side].add(name, level)
				inFlight[name] = inFlight[name] || part.isFlight
				isTraced[side] = isTraced[side] || level < record.Warn && !part.isFlight && part.stream == ""
			}
		}
	}
	p.channels = map[string]channel{}
	for _, name := range slices.Sorted(maps.Keys(inFlight)) {
		var on [2]record.Level
		for side, r := range p.runs {
			// What other ranks have written was on here too, unless --ranks has left this one out.
			if on[side] = own[side].of(name); isTraced[side] || isStream(name) {
				on[side] = min(on[side], r.written.of(name))
			}
			if isStream(name) && r.setup.captures(name) {
				on[side] = record.Info
			}
		}
		least := max(on[0], on[1])
		p.channels[name] = channel{least, inFlight[name] && least < record.Warn}
		for side := range p.sides {
			if own[side].of(name) < least {
				p.noteOneSided(side, name, least)
			}
		}
	}
}

func isStream(channel string) bool {
	return channel == record.StdoutChannel || channel == record.StderrChannel
}

func (p *plan) noteOneSided(side int, name string, least record.Level) {
	what := "the channel " + name
	if least < record.Warn {
		what += " below " + least.String()
	}
	example := find(p.sides[:], func(r *tape.Record) bool { return r.Statement != lastCalls && r.Channel == name && r.Level < least })
	p.limits = append(p.limits, remark{fmt.Sprintf("only %s has %s, which is not compared", names[side], what), example})
}

func (p *plan) noteGaps() {
	// A Go program that never calls log.Start logs no end. Two such logs that stop at the same record are whole.
	isEndless := func(k *rank) bool { return k.Main.End == nil && k.Main.Wrapper == 0 && !k.Main.Cut }
	endsAlike := isEndless(p.sides[0]) && isEndless(p.sides[1]) && !p.stopsShort
	for side, k := range p.sides {
		limit := func(holds bool, text string) {
			if holds {
				p.limits = append(p.limits, remark{text: fmt.Sprintf(text, names[side])})
			}
		}
		limit(k.has(hasLost), "%s has lost records")
		limit(k.has(lacksFiles), "part of the log of %s is deleted or damaged")
		limit(k.Main.Live, "%s is still running")
		limit(p.endings[side].isOpen && !k.Main.Live && !endsAlike, "the log of %s stops without an end")
		limit(k.sharesOutput, "the output of %s went to a file of several ranks, and is not compared")
	}
}

func (k *rank) has(holds func(*job.Process) bool) bool {
	return slices.ContainsFunc(k.Processes, holds)
}

// hasGaps reports whether records may be missing anywhere in the rank's log.
func (k *rank) hasGaps() bool { return k.has(hasLost) || k.has(lacksFiles) }

func hasLost(p *job.Process) bool    { return p.Lost > 0 }
func lacksFiles(p *job.Process) bool { return p.MayLackErrors }

// lanes returns those that may have records.
func (p *plan) lanes() (ids []laneID) {
	add := func(id laneID) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, part := range slices.Concat(p.sides[0].parts, p.sides[1].parts) {
		for id, s := range part.statements {
			add(p.laneOf(part.stream, s.channel, id))
		}
		for name := range part.levels {
			if part.hasUnlisted {
				add(p.laneOf(part.stream, name, 0))
			}
		}
	}
	slices.SortFunc(ids, func(a, b laneID) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return ids
}

func (p *plan) laneOf(stream, channel string, statement uint64) laneID {
	id := laneID{stream: stream, inFlight: p.channels[channel].inFlight}
	order, isListed := p.orders[statement]
	switch {
	case p.options.AnyOrder:
		id.order = free
	case stream != "" && p.hasThreads:
		id.order = untold
	case stream != "":
	case isListed:
		id.order = order
	default:
		id.order = p.unlisted
	}
	return id
}

// choose returns the first of the places at which the lanes part, or else how the rank's ends differ.
func (p *plan) choose(found []*parting) *parting {
	isStop := func(at *parting) bool { return at.Kind == OtherEnd }
	first := p.endParting(slices.DeleteFunc(slices.Clone(found), func(at *parting) bool { return !isStop(at) }))
	found = slices.DeleteFunc(found, func(at *parting) bool { return isStop(at) || p.isLastWords(at) })
	for _, at := range found {
		if first == nil || at.isBeforeInRank(first) {
			first = at
		}
	}
	hasFailed := p.endings[0].hasFailed || p.endings[1].hasFailed
	if first == nil {
		if hasFailed && p.endings[0].how == p.endings[1].how {
			p.notes = append(p.notes, remark{text: p.endings[1].text + " in both A and B"})
		}
		return nil
	}
	if hasFailed {
		first.EndA, first.EndB = p.endings[0].text, p.endings[1].text
	}
	if at := slices.IndexFunc(found, func(at *parting) bool { return at.isBuffered && at.Kind == OtherValue }); at >= 0 && found[at] != first {
		first.Printed = &found[at].Parting
	}
	return first
}
