package cat

import (
	"slices"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// run tells the records of the job that --run names from those of others.
type run struct {
	*job.Job
	// spans has the times in which each process has logged, and whole is all of them together.
	spans map[record.Process][]span
	whole span
	// living has, for each process without an end, the time after which all its records are the job's. It is only for following.
	living map[record.Process]int64
}

type span struct{ first, last int64 }

func newRun(j *job.Job) *run {
	r := &run{j, map[record.Process][]span{}, span{endOfTime, -endOfTime}, map[record.Process]int64{}}
	for _, launch := range j.Launches {
		for _, rank := range launch.Ranks {
			for _, p := range rank.Processes {
				who := p.Identity()
				r.spans[who] = append(r.spans[who], span{p.First, p.Last})
				r.whole = span{min(r.whole.first, p.First), max(r.whole.last, p.Last)}
				if p.End == nil && (!p.Streamed || j.Run == j.Runs) { // a job's stdout has no end records
					r.living[who] = p.Last
				}
			}
		}
	}
	return r
}

func covers(spans []span, time int64) bool {
	return slices.ContainsFunc(spans, func(s span) bool { return time >= s.first && time <= s.last })
}

// condition is for the records that the job had when it was chosen.
func (r *run) condition() condition {
	return condition{Hints: timeCondition(r.whole.first, r.whole.last).Hints, newTest: func() test {
		var process *record.Process
		var spans []span
		return func(e *logfile.Entry) bool {
			if e.Process() != process {
				process, spans = e.Process(), r.spans[e.Process().Identity()]
			}
			return covers(spans, e.Time)
		}
	}}
}

// follows is for a job that goes on. It must get the start and end records, in order, to learn of new processes.
func (r *run) follows(e *logfile.Entry) bool {
	who := e.Process().Identity()
	if covers(r.spans[who], e.Time) {
		return true
	}
	since, lives := r.living[who]
	if e.Time < since || e.Time < r.whole.first {
		return false
	}
	if e.Is(record.KindStart) {
		lives = r.hasStarted(e.Event(), lives)
		r.living[who] = e.Time
	}
	if !lives || e.Is(record.KindEnd) {
		delete(r.living, who)
	}
	return lives
}

// hasStarted reports whether a start record is that of a further process of the job. isKnown is set if one with its pid is.
func (r *run) hasStarted(start *record.Event, isKnown bool) bool {
	if _, isChild := r.living[record.Process{Host: start.Process.Host, PID: int(start.Field(record.ParentKey).Int())}]; isChild {
		return true
	}
	id, launch := start.Field(record.JobKey).Text, start.Field(record.LaunchKey).Text
	return slices.ContainsFunc(r.Launches, func(l *job.Launch) bool {
		if l.Batch {
			return l.Job == id && (r.Whole || l.Launch == launch)
		}
		return l.Job == id && (isKnown || id != "" && len(r.living) > 0) // a launcher may give a later job the same id
	})
}
