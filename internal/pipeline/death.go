package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hpclog/hpclog/internal/crash"
	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/ledger"
)

func (p *Pipeline) reportCrash(report crash.Report, level event.Level, thread int32, time int64) {
	report.Place.Channel, report.Place.File = event.CrashChannel, cmp.Or(report.Place.File, "hpclog")
	message := fmt.Sprintf("rank %d on %s: %s", p.Process.Rank, p.Process.Host, report.Message)
	e := p.stamp(event.New(report.Place, level, message, report.Fields...))
	e.Thread, e.Time = cmp.Or(thread, e.Thread), cmp.Or(time, e.Time)
	p.faults.Reported = true
	p.Dump("crash")
	p.outputs().Broadcast(e, level >= event.Error)
	p.reportMemory(ledger.Crash)
}

// ReportStuckHandler reports a crash that a signal handler keeps from ending the
// process, whose folder in /proc is given. It returns whether that will last for ever.
func (p *Pipeline) ReportStuckHandler(proc string) (forEver bool) {
	fault, found, forEver := p.faults.Stuck(proc)
	if found && !p.faults.Reported {
		report := crash.Fault(&fault)
		if forEver {
			report.Message += "\nIts signal handler waits for a lock of malloc's that the thread itself holds, so hpclog ends the process."
		} else {
			report.Message += "\nIts signal handler is waiting, and has not ended the process yet."
		}
		p.reportCrash(report, event.Fatal, fault.Thread, time.Now().UnixNano())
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
func (p *Pipeline) Died(d Death) (fields []event.Field) {
	how, failed := "", d.Status == nil || d.Status.ExitStatus() != 0
	if d.Status != nil {
		var field event.Field
		how, field = crash.Ending(*d.Status)
		if fields = append(fields, field); d.Supervised && d.Status.Signaled() {
			fields = append(fields, event.Bool("whole_task", d.Signalled))
		}
	}

	// Go never runs exit handlers, nor do shells and static programs under hpclog run.
	source := p.Source()
	isHelper := source.Wrapper != "" && !d.Supervised
	needsNoExit := !source.Started && (source.GoHost || d.Supervised || isHelper || d.Unloaded) && (d.Status == nil || d.Status.Exited())
	fault, faulted := p.faults.Unsettled(d.Status, d.Time, d.Supervised)
	switch {
	case p.faults.Reported:
	case d.Panic != "":
		p.reportCrash(crash.Panic(d.Panic), event.Fatal, 0, d.Time)
	case faulted && !d.Exited:
		report := crash.Fault(&fault)
		if (d.Status == nil || d.Status.Exited()) && p.faults.Suspects(fault.Thread) {
			report.Message += "\nIts handler did not return, and the process ended soon after. If the handler jumped away, this is not why."
		}
		p.reportCrash(report, event.Fatal, fault.Thread, d.Time)
	case isHelper && d.Status != nil && d.Status.Signaled() && d.Status.Signal() == syscall.SIGPIPE: // as in "yes | head"
	case d.Exited || needsNoExit:
		if isHelper && !d.Exited && d.Status != nil && failed {
			p.Dump("an end without exit")
		}
		p.reportMemory(ledger.Exit)
		if d.Status != nil && failed && (d.Supervised || d.Status.Signaled()) {
			p.reportCrash(crash.Report{Message: fmt.Sprintf("process %d %s", source.PID, how), Fields: fields}, event.Error, 0, d.Time)
		}
	default:
		p.reportUnclean(&d, how, fields, failed)
	}
	return fields
}

func (p *Pipeline) reportUnclean(d *Death, how string, fields []event.Field, failed bool) {
	missed, causes := "exit", "SIGKILL, the OOM killer or _exit"
	if p.Source().Started {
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
		fields = append(slices.Clip(fields), event.Int("resident_bytes", int64(d.ResidentBytes)))
	}
	if d.Recovered {
		message += "; this record has the time of its recovery"
		fields = append(slices.Clip(fields), event.Bool("recovered", true))
	}
	level := event.Warn
	if failed {
		level = event.Error
	}
	p.reportCrash(crash.Report{Message: message, Fields: fields}, level, 0, d.Time)
}
