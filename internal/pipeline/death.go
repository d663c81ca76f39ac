package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch"
)

func (p *Pipeline) reportCrash(report watch.CrashReport, level record.Level, thread int32, time int64) {
	report.Place.Channel, report.Place.File = record.CrashChannel, cmp.Or(report.Place.File, "hpclog")
	message := fmt.Sprintf("rank %d on %s: %s", p.Process.Rank, p.Process.Host, report.Message)
	e := p.stamp(record.New(report.Place, level, message, report.Fields...))
	e.Thread, e.Time = cmp.Or(thread, e.Thread), cmp.Or(time, e.Time)
	p.faults.Reported = true
	p.Dump("crash")
	p.outputs().Broadcast(e, level >= record.Error)
	p.reportMemory(watch.Crash)
}

// ReportStuckHandler reports a crash that a signal handler keeps from ending the
// process, whose folder in /proc is given. It returns whether that will last for ever.
func (p *Pipeline) ReportStuckHandler(proc string) (forEver bool) {
	fault, found, forEver := p.faults.Stuck(proc)
	if found && !p.faults.Reported {
		report := watch.Fault(&fault)
		if forEver {
			report.Message += "\nIts signal handler waits for a lock of malloc's that the thread itself holds, so hpclog ends the process."
		} else {
			report.Message += "\nIts signal handler is waiting, and has not ended the process yet."
		}
		p.reportCrash(report, record.Fatal, fault.Thread, time.Now().UnixNano())
	}
	return forEver
}

// Death is what is known of a process that is gone.
type Death struct {
	Time int64
	// Exited is set if the C library's exit handler ran.
	Exited bool
	Status *syscall.WaitStatus // nil if it is not known
	// Unloaded is set if the library left with a plugin, and so saw no exit.
	Unloaded bool
	// Signalled is set if hpclog run got the same signal, as from a launcher.
	Signalled bool
	// Supervised is set under hpclog run, whose programs need not know of hpclog.
	Supervised bool
	// Recovered is set if no drain saw the process end.
	Recovered     bool
	ResidentBytes uint64
	// Panic is what the Go runtime printed, if anything.
	Panic string
}

// Died explains an unclean end, and returns the fields for the end record.
func (p *Pipeline) Died(d Death) (fields []record.Field) {
	how, failed := "", d.Status == nil || d.Status.ExitStatus() != 0
	if d.Status != nil {
		field := record.Int(record.StatusKey, d.Status.ExitStatus())
		if how = sys.DescribeEnd(*d.Status); d.Status.Signaled() {
			field = record.String(record.SignalKey, sys.SignalName(d.Status.Signal()))
		}
		if fields = append(fields, field); d.Supervised && d.Status.Signaled() {
			fields = append(fields, record.Bool("whole_task", d.Signalled))
		}
	}

	// Go never runs exit handlers, nor do shells and static programs under hpclog run.
	origin := p.Origin()
	isHelper := origin.Wrapper != "" && !d.Supervised
	needsNoExit := !origin.Started && (origin.GoHost || d.Supervised || isHelper || d.Unloaded) && (d.Status == nil || d.Status.Exited())
	fault, faulted := p.faults.Unsettled(d.Status, d.Time, d.Supervised)
	switch {
	case p.faults.Reported:
	case d.Panic != "":
		p.reportCrash(watch.Panic(d.Panic), record.Fatal, 0, d.Time)
	case faulted && !d.Exited:
		report := watch.Fault(&fault)
		if (d.Status == nil || d.Status.Exited()) && p.faults.Suspects(fault.Thread) {
			report.Message += "\nIts handler did not return, and the process ended soon after. If the handler jumped away, this is not why."
		}
		p.reportCrash(report, record.Fatal, fault.Thread, d.Time)
	case isHelper && d.Status != nil && d.Status.Signaled() && d.Status.Signal() == syscall.SIGPIPE: // as in "yes | head"
	case d.Exited || needsNoExit:
		if isHelper && !d.Exited && d.Status != nil && failed {
			p.Dump("an end without exit")
		}
		p.reportMemory(watch.Exit)
		if d.Status != nil && failed && (d.Supervised || d.Status.Signaled()) {
			p.reportCrash(watch.CrashReport{Message: fmt.Sprintf("process %d %s", origin.PID, how), Fields: fields}, record.Error, 0, d.Time)
		}
	default:
		p.reportUnclean(&d, how, fields, failed)
	}
	return fields
}

func (p *Pipeline) reportUnclean(d *Death, how string, fields []record.Field, failed bool) {
	missed, causes := "exit", "SIGKILL, the OOM killer or _exit"
	if p.Origin().Started {
		missed, causes = "log.Close", "a signal, the OOM killer or os.Exit"
	}
	message := fmt.Sprintf("process %d ended without %s: ", p.Process.PID, missed)
	switch {
	case how == "":
		message += causes
	case d.Status.Signaled() && d.Status.Signal() == syscall.SIGKILL:
		message += "it " + how + " (from a person, the launcher or the OOM killer)"
	default:
		message += "it " + how
	}
	if d.ResidentBytes > 0 {
		message += "; its last known resident memory was " + humanize.IBytes(d.ResidentBytes)
		fields = append(slices.Clip(fields), record.Int("resident_bytes", int64(d.ResidentBytes)))
	}
	if d.Recovered {
		message += "; this record has the time of its recovery"
		fields = append(slices.Clip(fields), record.Bool("recovered", true))
	}
	level := record.Warn
	if failed {
		level = record.Error
	}
	p.reportCrash(watch.CrashReport{Message: message, Fields: fields}, level, 0, d.Time)
}
