package watch

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// crashes writes the one report of how a process has died, unless it ended well.
type crashes struct {
	modules examiner
	faults  faults
	exit    []record.Frame // of the first call of exit with a failure
	exiting int32          // the thread that made it

	news     *drain.News
	findings []drain.Finding
}

func (*crashes) Name() string { return "crash analysis" }

func (*crashes) Kinds() record.KindSet {
	return record.SetOf(record.KindFault, record.KindFaultFatal, record.KindFaultRecovered, record.KindPanic, record.KindLeaving)
}

func (c *crashes) Observe(news *drain.News) (findings []drain.Finding, wantsTicks bool) {
	c.news, c.findings = news, nil
	switch {
	case news.Occasion == drain.Records:
		for i := range news.Events {
			c.see(&news.Events[i])
		}
	case news.Occasion == drain.Exec:
		c.faults, c.exit = faults{}, nil
	case news.Occasion == drain.Tick && news.Proc != "":
		c.reportStuckHandler()
	case news.Occasion == drain.Ending && news.Death != nil:
		c.explain(news.Death)
	}
	return c.findings, len(c.faults.suspected) > 0
}

func (c *crashes) see(e *record.Event) {
	if e.Site.Kind == record.KindPanic {
		c.report(CrashReport{Place: e.Site.Place, Message: c.news.Origin.Secrets.Hide(e.Message()), Fields: slices.Collect(e.Fields)}, record.Fatal, e.Thread, e.Time)
	} else if e.Site.Kind == record.KindLeaving {
		c.seeLeaving(e)
	} else if fatal, isFatal := c.faults.see(e); isFatal {
		c.report(describeFault(&fatal, c.news.Proc, c.modules), record.Fatal, fatal.Thread, e.Time)
	}
}

// seeLeaving also keeps the stack of exit for the report of the status, which only the process that hpclog run has started gets.
func (c *crashes) seeLeaving(e *record.Event) {
	stack, call := record.Stack{Threads: []int32{e.Thread}, State: record.Running, Frames: backtrace(e, c.news.Proc, c.modules)}, e.Field(record.CallKey).Text
	// Without a name, the frames of a shell or a tool would only be noise.
	if frame, _ := record.Blame(stack.Frames); call == record.Exit && (frame.Function == "" || c.exit != nil) {
		return
	} else if call == record.Exit {
		c.exit, c.exiting = stack.Frames, e.Thread
	}
	c.findings = append(c.findings, following(e, stack.Event(call))...)
	c.findings[len(c.findings)-1].Unobtrusive = call == record.Exit
}

func (c *crashes) report(report CrashReport, level record.Level, thread int32, time int64) {
	report.Place.Channel, report.Place.File = record.CrashChannel, cmp.Or(report.Place.File, record.OwnFile)
	message := fmt.Sprintf("rank %d on %s: %s", c.news.Origin.Job.Rank, c.news.Origin.Host, report.Message)
	if c.news.Origin.Role == record.RoleLauncher {
		message = fmt.Sprintf("the launcher on %s: %s", c.news.Origin.Host, report.Message)
	}
	e := record.NewOfKind(record.KindCrash, report.Place, level, message, report.Fields...)
	e.Thread, e.Time = thread, time
	finding := drain.Finding{Event: e}
	if c.news.Occasion != drain.Records { // the drain has written the flight recorder at a fatal record itself
		finding.Dump = "crash"
	}
	c.faults.reported, c.findings = true, append(c.findings, finding)
}

// reportStuckHandler reports a crash that a signal handler keeps from ending the process.
func (c *crashes) reportStuckHandler() {
	fault, found, forEver := c.faults.stuck(c.news.Proc, c.modules)
	if found && !c.faults.reported {
		report := describeFault(&fault, c.news.Proc, c.modules)
		if forEver {
			report.Message += "\nIts signal handler waits for a lock of malloc's that the thread itself holds, so hpclog ends the process."
		} else {
			report.Message += "\nIts signal handler is waiting, and has not ended the process yet."
		}
		c.report(report, record.Fatal, fault.Thread, time.Now().UnixNano())
	}
	if forEver {
		c.findings = append(c.findings, drain.Finding{Kill: true})
	}
}

// isHelper reports whether the process is below the one that hpclog run has started.
func isHelper(s *drain.Subject) bool { return s.Origin.Wrapper != "" && !s.Death.Supervised }

// endedInOrder reports whether a dead process came to its own end, with whatever status.
func endedInOrder(s *drain.Subject) bool {
	d := s.Death
	// Go never runs exit handlers, nor do shells and static programs under hpclog run.
	needsNoExit := !s.Origin.Started && (s.Origin.GoHost || d.Supervised || isHelper(s) || d.Unloaded)
	if d.Status == nil {
		// Before Linux 6.15 only a parent learns the status. But if hpclog run or the drain has died too, it was a kill.
		return d.Exited || needsNoExit && !d.Supervised && !d.Recovered
	}
	return d.Exited || needsNoExit && d.Status.Exited()
}

// isDismissed reports whether a worker has ended as those of Python's multiprocessing do: by _exit, or by its
// parent's SIGTERM. Older kernels may not tell which.
func isDismissed(s *drain.Subject) bool {
	status := s.Death.Status
	if status == nil {
		return s.Origin.Worker && s.Death.Memory.OOMKills == 0 && !s.Death.Recovered
	}
	return s.Origin.Worker && (status.ExitStatus() == 0 || status.Signal() == syscall.SIGTERM)
}

// explain reports a death that has had no report yet.
func (c *crashes) explain(d *drain.Death) {
	subject, at := &c.news.Subject, c.news.Time.UnixNano()
	failed := d.Status != nil && d.Status.ExitStatus() != 0
	fault, faulted := c.faults.unsettled(d.Status, at, d.Supervised)
	switch {
	case c.faults.reported:
		c.findings = append(c.findings, drain.Finding{Dump: "crash"}) // what the program has printed since
	case d.Panic != "":
		c.report(describePanic(d.Panic), record.Fatal, 0, at)
	case faulted && !d.Exited:
		report := describeFault(&fault, c.news.Proc, c.modules)
		if (d.Status == nil || d.Status.Exited()) && c.faults.suspects(fault.Thread) {
			report.Message += "\nIts handler did not return, and the process ended soon after. If the handler jumped away, this is not why."
		}
		c.report(report, record.Fatal, fault.Thread, at)
	case d.Status != nil && d.Status.Signal() == syscall.SIGPIPE: // as in "yes | head"; the end record has it
	case isDismissed(subject):
	case !endedInOrder(subject):
		c.reportUnclean(d)
	case failed && (d.Supervised || d.Status.Signaled()):
		report := CrashReport{Message: fmt.Sprintf("process %d %s", subject.Origin.PID, sys.DescribeEnd(*d.Status)), Fields: d.Fields()}
		var thread int32
		if c.exit != nil && d.Status.Exited() {
			report.addFrames(c.exit)
			thread = c.exiting
		}
		c.report(report, record.Error, thread, at)
	case failed && isHelper(subject) && !d.Exited:
		c.findings = append(c.findings, drain.Finding{Dump: "an end without exit"})
	case d.Status == nil && (d.Supervised || !d.Exited):
		c.findings = append(c.findings, drain.Finding{Dump: "an end that nobody saw"})
	}
}

func (c *crashes) reportUnclean(d *drain.Death) {
	missed, causes := "exit", "SIGKILL, the OOM killer or _exit"
	if c.news.Origin.Started {
		missed, causes = "log.Close", "a signal, the OOM killer or os.Exit"
	}
	message, fields := fmt.Sprintf("process %d ended without %s: ", c.news.Origin.PID, missed), d.Fields()
	switch {
	case d.Status == nil:
		message += causes
	case d.Status.Signaled() && d.Status.Signal() == syscall.SIGKILL:
		message += "it " + sys.DescribeEnd(*d.Status) + " (from a person, the launcher or the OOM killer)"
	default:
		message += "it " + sys.DescribeEnd(*d.Status)
	}
	if m := d.Memory; m.ResidentBytes > 0 {
		message += "; its last known resident memory was " + humanize.IBytes(m.ResidentBytes)
		fields = append(fields, slices.DeleteFunc([]record.Field{
			record.Int(record.ResidentBytesKey, int64(m.ResidentBytes)), record.Int(record.PeakBytesKey, int64(m.PeakBytes)),
			record.Int(record.GrowthKey, m.BytesPerSecond), record.Int(record.LimitBytesKey, int64(m.Bytes)), record.Int(record.OOMKillsKey, m.OOMKills),
		}, func(f record.Field) bool { return f.Number == 0 })...)
	}
	if d.Recovered {
		message += "; this record has the time of its recovery"
		fields = append(fields, record.Bool(record.RecoveredKey, true))
	}
	level := record.Error
	if d.Status != nil && d.Status.ExitStatus() == 0 {
		level = record.Warn
	}
	c.report(CrashReport{Message: message, Fields: fields}, level, 0, c.news.Time.UnixNano())
}
