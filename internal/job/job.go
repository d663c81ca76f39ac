package job

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Job is a batch job with all its steps and array tasks, or else one launch.
type Job struct {
	// ID is the batch system's, or else the launcher's. It may be empty.
	ID   string
	User int
	// Launches are oldest first.
	Launches []*Launch
	// Run is the job's number, from 1, among Runs jobs of its user's.
	Run, Runs int
	// Whole is set unless only some of its launches were asked for.
	Whole bool
	// Apart is set if the job's other launches and array tasks are not expected among these logs.
	Apart bool
	// Unread says which files could not be read. MayHideMore is set if one of them may be this job's, or a later one's.
	Unread      []string
	MayHideMore bool
	// Skipped says what was passed over in the others, or is empty.
	Skipped string
	// Heard has the last sign of life of each host whose log is empty or lacks an end.
	Heard map[string]int64
}

// task names a launch's array task, or else its job.
func (l *Launch) task() string { return cmp.Or(l.ArrayTask, l.Job) }

// Assemble puts processes together into jobs, oldest first.
func Assemble(processes []*Process) (jobs []*Job) {
	type owned struct {
		id   string
		user int
	}
	type step struct {
		job          *Job
		task, launch string
	}
	newest, restarts, steps := map[owned]*Job{}, map[step]int{}, map[step]bool{}
	jobOf := map[*Launch]*Job{}
	for _, l := range launchesOf(processes) {
		if j := jobOf[l.joins]; j != nil {
			j.Launches, jobOf[l] = append(j.Launches, l), j
			if !l.Batch {
				j.ID = cmp.Or(j.ID, l.Job)
			}
			continue
		}
		id, _, _ := strings.Cut(l.ArrayTask, "_")
		key := owned{cmp.Or(id, l.Job), l.User}
		j := newest[key]
		restart, hasTask := restarts[step{j, l.task(), ""}]
		switch {
		case j != nil && l.ArrayTask != "" && hasTask && restart < l.Restart:
			// The array goes on, and the task's earlier try becomes a job of its own.
			tried := func(other *Launch) bool { return other.ArrayTask == l.ArrayTask }
			earlier := slices.DeleteFunc(slices.Clone(j.Launches), func(other *Launch) bool { return !tried(other) })
			j.Launches = slices.DeleteFunc(j.Launches, tried)
			jobs = slices.Insert(jobs, slices.Index(jobs, j), &Job{ID: j.ID, User: j.User, Launches: earlier})
		case j == nil || !l.Batch || hasTask && restart != l.Restart || l.Launch != "" && l.attempt == 0 && steps[step{j, l.task(), l.Launch}]:
			j = &Job{ID: key.id, User: l.User}
			jobs, newest[key] = append(jobs, j), j
		}
		j.Launches, jobOf[l] = append(j.Launches, l), j
		restarts[step{j, l.task(), ""}], steps[step{j, l.task(), l.Launch}] = l.Restart, true
	}
	runs := map[int]int{}
	for _, j := range jobs {
		runs[j.User]++
		j.Run = runs[j.User]
		j.nameLaunches()
	}
	for _, j := range jobs {
		j.Runs, j.Whole = runs[j.User], true
	}
	return jobs
}

func (j *Job) nameLaunches() {
	count, seen := map[string]int{}, map[string]int{}
	for _, l := range j.Launches {
		if l.joins == nil {
			count[l.task()]++
		}
	}
	for _, l := range j.Launches {
		if l.joins != nil {
			l.Name = l.joins.Name
			continue
		}
		seen[l.task()]++
		switch step, isStep := strings.CutPrefix(l.Launch, l.Job+"."); {
		case !l.Batch:
		case isStep || l.step != "":
			l.Name = l.task() + "." + cmp.Or(l.step, step)
		case count[l.task()] > 1:
			l.Name = fmt.Sprintf("%s#%d", l.task(), seen[l.task()])
		default:
			l.Name = l.task()
		}
	}
}

// ArrayTasks returns how many tasks have a log, and how many there are if that is known.
func (j *Job) ArrayTasks() (logged, all int) {
	tasks := map[string]bool{}
	for _, l := range j.Launches {
		tasks[l.task()], all = true, max(all, int(l.ArraySize))
	}
	return len(tasks), all
}

// SkippedSteps returns the first step of each gap between steps that have logs.
func (j *Job) SkippedSteps() (names []string) {
	steps := map[string][]int{}
	for _, l := range j.Launches {
		if number, err := strconv.Atoi(l.step); err == nil {
			steps[l.task()] = append(steps[l.task()], number)
		}
	}
	for task, numbers := range steps {
		slices.Sort(numbers)
		for i := 1; i < len(numbers); i++ {
			if numbers[i] > numbers[i-1]+1 {
				names = append(names, fmt.Sprintf("%s.%d", task, numbers[i-1]+1))
			}
		}
	}
	slices.Sort(names)
	return names
}

// NoSuchRun is the error for a name that is none of the Jobs'.
type NoSuchRun struct {
	Name string
	Jobs []*Job
}

func (e *NoSuchRun) Error() string { return fmt.Sprintf("--run: there is no run %q", e.Name) }

// Select returns the job that --run names, with only the launches that it names. A number or an empty name
// means one of the user's jobs, or of the newest job's user if the caller has none.
func Select(jobs []*Job, name string, user int) (*Job, error) {
	if !slices.ContainsFunc(jobs, func(j *Job) bool { return j.User == user }) {
		user = jobs[len(jobs)-1].User
	}
	listed := slices.DeleteFunc(slices.Clone(jobs), func(j *Job) bool { return j.User != user })
	switch n, err := strconv.Atoi(cmp.Or(name, "-1")); {
	case err == nil && n >= 1 && n <= len(listed):
		return listed[n-1], nil
	case err == nil && n < 0 && n >= -len(listed):
		return listed[len(listed)+n], nil
	}
	for _, j := range slices.Backward(slices.Concat(jobs, listed)) {
		part := *j
		part.Launches = slices.DeleteFunc(slices.Clone(j.Launches), func(l *Launch) bool {
			return !slices.Contains([]string{j.ID, l.Job, l.Launch, l.ArrayTask, l.Name, l.Job + "." + l.step}, name)
		})
		if len(part.Launches) > 0 {
			part.Whole = name == j.ID
			return &part, nil
		}
	}
	return nil, &NoSuchRun{name, listed}
}

// SelectWith returns the newest job that has such a process, with only the launches that have one.
func SelectWith(jobs []*Job, holds func(*Process) bool) (*Job, error) {
	for _, j := range slices.Backward(jobs) {
		part := *j
		part.Launches, part.Whole = slices.DeleteFunc(slices.Clone(j.Launches), func(l *Launch) bool { return !l.Has(holds) }), false
		if len(part.Launches) > 0 {
			return &part, nil
		}
	}
	return nil, &NoSuchRun{"", jobs}
}
