package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// findDeadWorkers finds the ranks that wait idly for a child which has failed. It needs HPCLOG_HANG.
func (in *inquiry) findDeadWorkers() {
	if len(in.causesOfDeath()) > 0 {
		return
	}
	var all table
	var f Finding
	for _, k := range in.ranks {
		child, place, found := k.awaitedWorker()
		if !found {
			continue
		}
		stall := k.stall()
		if all.add(k.Number, "a worker "+k.describeKill(child), job.Place{}); f.witness == nil {
			f = Finding{Kind: "worker", weight: cause, Place: place, time: k.Correct(child.Time), witness: k}
			f.Summary = fmt.Sprintf("a worker of rank %d (process %d) %s, and its parent has waited for %v%s",
				k.Number, child.PID, k.describeKill(child), age(in.lastSeen()-k.Correct(stall.Since)), place.Where())
		}
	}
	if f.witness == nil {
		return
	}
	if f.Ranks = all.ranks; f.Ranks.Len() > 1 {
		f.Details = all.details
	}
	// The worker's own crash report says the same, and no longer stands for a helper that the rank outlived.
	in.Findings = slices.DeleteFunc(in.Findings, func(other Finding) bool {
		isSame := other.weight == flaw && other.Kind != job.Erred && f.Ranks.Has(other.Ranks.First())
		if isSame {
			f.Details = append(f.Details, other.Details...)
		}
		return isSame
	})
	in.findHang(f)
}

// awaitedWorker also returns where the parent waits. It leaves out a child whose parent has learnt of its end and gone on, or now
// waits for a file or for another child. A pool may work on for hours after a death. Any other parent must have stalled soon after.
func (k *rank) awaitedWorker() (_ job.Child, _ job.Place, found bool) {
	stall := k.stall()
	if stall == nil || stall.Busy || stall.Calling || stall.State != record.Stalled && stall.State != record.Quiet {
		return job.Child{}, job.Place{}, false
	}
	for _, child := range k.killed() {
		parents, _ := record.StackOf(k.stacks(), int32(child.Parent))
		inPool := slices.ContainsFunc(record.Called(parents.Frames), func(f record.Frame) bool { return strings.Contains(f.File, "/multiprocessing/") })
		awaitsOthers := parents.State == "" || parents.Awaits != "" || parents.NamesFile()
		if !child.Known && !awaitsOthers && (inPool || stall.State == record.Stalled && stall.Since-child.Time < int64(time.Minute)) {
			frame, _ := record.Blame(parents.Frames)
			return child, placeOf(frame), true
		}
	}
	return job.Child{}, job.Place{}, false
}

// killed returns the rank's children that have failed before the job was told to end, newest first.
func (k *rank) killed() (children []job.Child) {
	for _, p := range k.Processes {
		children = append(children, p.Waits().Children...)
	}
	slices.SortFunc(children, func(a, b job.Child) int { return int(b.Time - a.Time) })
	asked := k.askedToEnd()
	return slices.DeleteFunc(children, func(c job.Child) bool { return asked != nil && c.Time > asked.Time-longWait })
}

func (k *rank) describeKill(child job.Child) string {
	text := "was killed by " + child.Signal
	if child.Signal == "" {
		text = fmt.Sprint("ended with status ", child.Status)
	}
	for _, p := range k.Processes {
		if p.PID == child.PID && p.Death != nil && p.Death.Kind == job.Crashed {
			text = fmt.Sprintf("crashed%s with %s", p.Death.Where(), child.Signal)
		}
	}
	if child.PeakBytes > 0 {
		text += ", with up to " + size(child.PeakBytes) + " of memory"
	}
	return text
}

// killedJustBefore is for a rank that has given up or stalled after a child's death.
func (k *rank) killedJustBefore(time int64) (details []Detail) {
	for _, child := range k.killed() {
		if time-k.Correct(child.Time) < recently {
			details = append(details, Detail{Text: fmt.Sprintf("just before, its child (process %d) %s", child.PID, k.describeKill(child))})
		}
	}
	return details
}
