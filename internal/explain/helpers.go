package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// seeEnd takes an end record. It blames a process that exited without
// MPI_Finalize, unless the process has another failure.
func (p *process) seeEnd(e *record.Event) {
	p.ended = e.Time
	k, status := p.rank, e.Field(record.StatusKey)
	p.unseen = e.Field(record.UnseenKey).Number != 0
	// SIGPIPE gets no crash report.
	if signal := e.Field(record.SignalKey).Text; signal == "SIGPIPE" && p.death == nil && !p.isHelper() {
		if p.readerLeft = p.run.size <= 1; !p.readerLeft {
			alone := e.Field(record.WholeTaskKey).Number == 0
			p.death = &failure{cause: cause{kind: killed, signal: "SIGPIPE"}, rank: k, time: e.Time, times: 1, alone: alone}
			p.death.message = fmt.Sprintf("process %d was killed by SIGPIPE: it wrote to a pipe or a socket that nobody reads", p.start.PID)
		}
		return
	}
	if !p.usesMPI || k.finalized || len(k.states) == 0 || p.death != nil {
		return
	}
	p.death = &failure{cause: cause{kind: exited}, rank: k, time: e.Time, times: 1, message: "ended without MPI_Finalize", doubtful: status.Key == ""}
	if status.Int() != 0 {
		p.death.code = fmt.Sprint(status.Int())
		p.death.message = fmt.Sprintf("process %d ended with status %s", p.start.PID, p.death.code)
	}
}

// isHelper reports whether the process was started by the rank's program or script, and makes no MPI calls.
func (p *process) isHelper() bool {
	return !p.usesMPI && slices.ContainsFunc(p.rank.processes, func(other *process) bool {
		if p.start.wrapper != 0 {
			return other.start.began < p.start.began // hpclog run begins the log before its program starts
		}
		return other != p && other.start.PID == p.start.parent
	})
}

// scriptLag is the longest that a script is assumed to take to end after its program has.
const scriptLag = 2 * time.Second

// settleDeath chooses the rank's death among those of its processes. A
// helper's death counts only if it made the script around it end.
// A doubtful one counts if some rank was harmed.
func (k *rank) settleDeath(harmed bool) {
	var top *process
	var helpers []*process
	for _, p := range k.processes {
		if p.death != nil && p.death.doubtful && !harmed {
			p.death = nil
		}
		if p.death != nil && (p.death.kind == aborted || p.death.kind == exited) && p.leaving != nil {
			p.death.setFrames(p.leaving)
		}
		switch {
		case !p.isHelper():
			if top = cmp.Or(top, p); p.usesMPI {
				top = p
			}
			if p.death != nil && (k.death == nil || p.death.time < k.death.time) {
				k.death = p.death
			}
		case p.death != nil && p.death.kind != exited:
			helpers = append(helpers, p)
		}
	}
	slices.SortFunc(helpers, func(a, b *process) int { return byTime(b.death, a.death) })
	for i, p := range helpers {
		f := p.death
		if i == 0 && top != nil && !top.usesMPI && top.endsOf(f) {
			if k.death != nil && k.death.kind == exited && !passesOnSignal(k.death) {
				k.errors = append(k.errors, k.death)
			}
			k.death, f.alone = f, true
		} else if f.kind != killed || p.wasKilledUnasked(k.death) {
			f.helper = p.start.command
			k.errors = append(k.errors, f)
		}
	}
}

// wasKilledUnasked reports whether a helper looks like a victim of the OOM
// killer: it got SIGKILL, and not together with its rank. If a later sibling
// ended first, the script is taken to have killed a background helper on purpose.
func (p *process) wasKilledUnasked(rankDeath *failure) bool {
	withItsRank := rankDeath != nil && rankDeath.kind == killed && rankDeath.time-p.death.time < int64(scriptLag)
	return p.death.signal == "SIGKILL" && !withItsRank && !slices.ContainsFunc(p.rank.processes, func(other *process) bool {
		return other.start.began > p.start.began && other.start.parent == p.start.parent && other.ended != 0 && other.ended < p.death.time
	})
}

// endsOf reports whether the process's end may follow from a helper's failure.
func (p *process) endsOf(f *failure) bool {
	ended := p.ended
	if p.death != nil {
		ended = p.death.time
	}
	switch {
	case ended == 0 || ended-f.time > int64(scriptLag):
		return false
	case f.kind == killed:
		return p.death != nil && passesOnSignal(p.death)
	}
	return p.death == nil || p.death.kind == exited || p.death.kind == killed
}

// passesOnSignal reports whether f is an exit with a status above 128, which
// is how a shell reports that a signal ended its program.
func passesOnSignal(f *failure) bool {
	status, _ := strconv.Atoi(f.code)
	return f.kind == exited && status > 128
}
