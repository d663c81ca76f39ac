package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	patterns "github.com/hpclog/hpclog/internal/cause"
	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// LimitHit is a limit that a process has run into. Value is in bytes, seconds or items.
type LimitHit struct {
	Resource string `json:"resource"`
	Value    int64  `json:"value,omitempty"`
}

// resource describes a limit. Those with a flag are set by ulimit.
type resource struct {
	name, words, flag string
	// section and signal are signs that it was hit, besides a record.KindExhausted.
	section patterns.Section
	signal  string
	advice  string
}

// resources has the surer signs first: a lack of address space also keeps threads from starting.
var resources = []resource{
	{name: record.GroupMemory, words: "its control group's memory", advice: "ask the batch system for more, as with Slurm's --mem, or put fewer ranks on a node"},
	{name: record.StackLimit, words: "the stack", flag: "-s", advice: "; or allocate large local arrays on the heap"},
	{name: record.OpenFiles, words: "open files", flag: "-n", section: patterns.OpenFiles, advice: "; or close what is no longer needed"},
	{name: record.FileSize, words: "the size of a file", flag: "-f", section: patterns.FileSize, signal: "SIGXFSZ"},
	{name: record.CPUTime, words: "CPU time", flag: "-t", signal: "SIGXCPU"},
	{name: record.LockedMemory, words: "locked memory", flag: "-l", section: patterns.LockedMemory},
	{name: record.AddressSpace, words: "address space", flag: "-v", section: patterns.Memory},
	{name: record.DataSize, words: "data", flag: "-d", section: patterns.Memory},
	{name: record.GroupProcesses, words: "its control group's processes and threads", section: patterns.Processes, advice: "ask the site for a higher pids.max; or start fewer threads"},
	{name: record.Processes, words: "the user's processes and threads", flag: "-u", section: patterns.Processes, advice: "; or start fewer threads"},
	{name: record.SharedMemory, words: "/dev/shm", section: patterns.SharedMemory,
		advice: "remove what earlier jobs have left there, or have it mounted larger, as with a container's --shm-size"},
}

func (r *resource) amount(value int64) string {
	switch r.name {
	case record.OpenFiles, record.Processes, record.GroupProcesses:
		return fmt.Sprint(value)
	case record.CPUTime:
		return (time.Duration(value) * time.Second).String()
	}
	return size(value)
}

// howToRaise takes the limits of the process that has hit this one.
func (r *resource) howToRaise(limits job.Limits, soft int64) string {
	hard, hasHard := limits.Of(r.name + record.Hard)
	command := "ulimit " + r.flag + " unlimited"
	switch {
	case r.flag == "":
		return r.advice
	case hasHard && hard <= soft:
		return fmt.Sprintf("that is the hard limit too, so remove any ulimit %s from your scripts, or ask the site%s", r.flag, r.advice)
	case hasHard:
		command = fmt.Sprintf("ulimit %s hard (%s)", r.flag, r.amount(hard))
	}
	return command + " in the job's script, so that each rank has it" + r.advice
}

// exhaustion returns the sign of a resource from about the time of the failure, or nil.
func (f *failure) exhaustion(name string) *job.Exhausted {
	for _, p := range []*job.Process{f.process, f.rank.Main} {
		for i, e := range p.Extras().Exhausted {
			if e.Resource == name && f.rank.Correct(e.Time) > f.Time-recently {
				return &p.Extra.Exhausted[i]
			}
		}
	}
	return nil
}

// hasPrinted reports whether the rank has just printed a sign of that section. A warning that another error has followed is none.
func (f *failure) hasPrinted(section patterns.Section) bool {
	errors := f.rank.causesSince(f.Time-recently, patterns.Fatal, patterns.Error)
	return slices.ContainsFunc(f.rank.causesSince(f.Time-recently, section), func(sign printed) bool {
		overlaps := func(e printed) bool {
			return strings.Contains(e.Text, sign.Text) || strings.Contains(sign.Text, e.Text) || strings.HasSuffix(e.Text, sign.Text[len(sign.Text)/2:])
		}
		return slices.ContainsFunc(errors, overlaps) || !slices.ContainsFunc(errors, func(e printed) bool { return e.Time >= sign.Time })
	})
}

// limitHit returns words for the limit that explains a failure, and for how to raise it. The result is nil if there is none.
func (f *failure) limitHit() (hit *LimitHit, words, advice string) {
	if f.exhaustion(record.ThreadStack) != nil {
		return &LimitHit{Resource: record.ThreadStack}, "hit the end of a thread's stack", "set OMP_STACKSIZE for OpenMP's threads; others get ulimit -s, or 2 MiB if that is unlimited"
	}
	limits := cmp.Or(f.process.Limits, f.rank.Main.Limits)
	for _, r := range resources {
		value, limited := limits.Of(r.name)
		sign, verb := f.exhaustion(r.name), "hit"
		// A request for memory fails at the lowest of these, and it does not say which that was.
		if isOfMemory := r.section == patterns.Memory; isOfMemory && (sign == nil || sign.Bytes == 0) {
			sign, verb = f.exhaustion(record.AddressSpace), "probably hit"
			for _, name := range []string{record.AddressSpace, record.DataSize, record.NodeMemory} {
				other, has := limits.Of(name)
				limited = limited && (!has || value <= other)
			}
		}
		switch {
		case r.name == record.GroupMemory && sign != nil:
			value, limited = sign.Bytes, true
		case r.name == record.SharedMemory && f.Signal != "SIGBUS" && !f.hasPrinted(patterns.Disk): // others may have filled it
			sign = nil
		case r.name == record.Processes && f.process.User == 0: // it does not bind root
			continue
		case r.name == record.GroupProcesses && sign == nil && f.process.User != 0:
			own, hasOwn := limits.Of(record.Processes)
			limited = limited && (!hasOwn || value < own)
		}
		if !limited || sign == nil && (r.signal == "" || r.signal != f.Signal) && !f.hasPrinted(r.section) {
			continue
		}
		words = fmt.Sprintf("%s the limit on %s, %s", verb, r.words, r.amount(value))
		if r.name == record.StackLimit && sign != nil && sign.Bytes > 2*value {
			words += ", and needed at least " + size(sign.Bytes)
		}
		return &LimitHit{r.name, value}, words, r.howToRaise(limits, value)
	}
	return nil, "", ""
}

// findLimits names the limit that the first failures have run into. The finding of those failures has the blame.
func (in *inquiry) findLimits() {
	failures := in.causesOfDeath()
	if len(failures) == 0 { // the OOM killer may have ended every rank, and so may a limit on CPU time
		failures = only(in.deaths, func(f *failure) bool { return f.Signal == "SIGXCPU" || f.exhaustion(record.GroupMemory) != nil })
	}
	for _, k := range in.ranks {
		failures = append(failures, only(k.errors, func(f *failure) bool { return f.helper != "" })...)
	}
	f := Finding{Kind: "limit", blameless: true}
	for _, failed := range failures {
		hit, words, advice := failed.limitHit()
		if hit != nil && f.Limit == nil {
			f.Limit, f.Summary, f.Place, f.time, f.Details = hit, words, failed.Place, failed.Time-1, []Detail{{Text: "to raise it: " + advice}}
		}
		if hit != nil && *hit == *f.Limit {
			f.Ranks.Add(failed.rank.Number)
		}
	}
	if f.Limit != nil {
		f.Summary = Named(f.Ranks) + " " + f.Summary
		in.find(f)
	}
}

func (f Finding) isOfDisk() bool { return f.Kind == "disk" }

// findFullDisks is for files that were being written when their disk or quota was full. Programs often do not notice.
func (in *inquiry) findFullDisks() {
	f := Finding{Kind: "disk", weight: flaw, blameless: true}
	var first job.Exhausted
	var paths []string
	for k, t := range in.extras {
		for _, e := range t.Exhausted {
			if e.Path == "" {
				continue
			}
			if e.Time = k.Correct(e.Time); f.Ranks.Len() == 0 || e.Time < first.Time {
				first = e
			}
			f.Ranks.Add(k.Number)
			paths = append(paths, e.Path)
		}
	}
	if paths == nil {
		return
	}
	// It is seen at the next look, or as the rank fails of it.
	f.time, f.Limit = min(first.Time, in.firstDeath()-1), &LimitHit{first.Resource, first.Bytes}
	f.Summary = fmt.Sprintf("the %s under %s was full (%s) while %s wrote", first.Resource, first.Path, size(first.Bytes), Named(f.Ranks))
	slices.Sort(paths)
	if others := len(slices.Compact(paths)) - 1; others > 0 {
		f.Summary += fmt.Sprintf(" to it and to %d more", others)
	} else {
		f.Summary += " to it"
	}
	advice := map[string]string{record.DiskQuota: "ask the site for a larger quota"}[first.Resource]
	if strings.HasPrefix(first.Path, "/dev/shm/") {
		advice = "have /dev/shm mounted larger"
	}
	f.Details = []Detail{{Text: "what was written may be cut short: make room, or " + cmp.Or(advice, "write to another disk")}}
	in.find(f)
}
