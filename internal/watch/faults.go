package watch

import (
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// faults decides which signal, if any, a process dies of. A signal for which
// the program has a handler is only a suspicion: Java and Go recover from
// SIGSEGV all the time, and a handler that jumps away does so without telling
// us. The zero faults is ready.
type faults struct {
	suspected map[int32]record.Event // by thread
	// returned is the last fault whose handler returned. The process has not recovered
	// if abort raised the signal: abort then raises it again, with no handler.
	returned   record.Event
	returnedAt int64
	watches    map[int32]*handlerWatch
	// reported is set once the death has its report.
	reported bool
}

// handlerTime is how long a handler may take to end the process.
const handlerTime = 5 * time.Second

// see takes a record of the signal handler, and returns the one to report now.
func (f *faults) see(e *record.Event) (fatal record.Event, report bool) {
	earlier, suspected := f.suspected[e.Thread]
	// A handler that calls abort, or faults itself, is not the cause.
	inHandler := suspected && (signalOf(e) == 0 || e.Field(record.InHandlerKey).Number != 0 || isRaisedAgain(e, &earlier))
	switch e.Site.Kind {
	case record.KindFault:
		if f.suspected == nil {
			f.suspected = map[int32]record.Event{}
		}
		if !inHandler {
			f.suspected[e.Thread] = e.Clone()
		}
	case record.KindFaultRecovered:
		if suspected {
			f.returned, f.returnedAt = earlier, e.Time
		}
		delete(f.suspected, e.Thread)
	case record.KindFaultFatal:
		if fatal = *e; inHandler && (signalOf(e) == 0 || int32(e.Field(record.CodeKey).Number) <= 0) {
			fatal = earlier
		}
		report = !f.reported && signalOf(&fatal) != 0
		f.reported = f.reported || report
	}
	return fatal, report
}

// isRaisedAgain is for a handler that neither blocks its signal nor has a stack of its own, as OpenFOAM's.
func isRaisedAgain(e, earlier *record.Event) bool {
	const handlerBytes = 1 << 20
	isSent := int32(e.Field(record.CodeKey).Number) <= 0 && int(e.Field(record.SenderKey).Int()) == e.Process.PID
	return isSent && signalOf(e) == signalOf(earlier) && earlier.Field(record.StackKey).Number-e.Field(record.StackKey).Number < handlerBytes
}

// signalOf is 0 for a record that only confirms its thread's suspicion.
func signalOf(e *record.Event) syscall.Signal {
	return syscall.Signal(int32(e.Field(record.SignalKey).Number))
}

// unsettled returns the fault whose handler may have ended a process that died
// without calling exit. The status is nil if it is not known. exitsAreSeen is set
// under hpclog run, where a handler that calls _exit leaves a record of it.
func (f *faults) unsettled(status *syscall.WaitStatus, died int64, exitsAreSeen bool) (fault record.Event, found bool) {
	for _, e := range f.suspected {
		killedByIt := status != nil && status.Signaled() && status.Signal() == signalOf(&e)
		otherCause := status != nil && (status.Signaled() && status.Signal() != syscall.SIGABRT || status.ExitStatus() == 0 || status.Exited() && exitsAreSeen)
		if (killedByIt || !otherCause && time.Since(time.Unix(0, e.Time)) < handlerTime) && (!found || e.Time < fault.Time) {
			fault, found = e, true
		}
	}
	if !found && f.returned.Site != nil {
		// A process that dies of that signal does so at once, unless it dumps core.
		if fault = f.returned; status != nil {
			found = status.Signaled() && status.Signal() == signalOf(&fault) && (status.CoreDump() || died-f.returnedAt < int64(handlerTime))
		} else {
			found = signalOf(&fault) == syscall.SIGABRT && died-f.returnedAt < int64(time.Second)
		}
	}
	return fault, found && !f.reported
}

// suspects reports whether the handler for the thread's last fault has yet to return.
func (f *faults) suspects(thread int32) bool {
	_, suspected := f.suspected[thread]
	return suspected
}
