package crash

import (
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/layout"
)

// Faults decides which signal, if any, a process dies of. A signal for which
// the program has a handler is only a suspicion: Java and Go recover from
// SIGSEGV all the time. The zero Faults is ready.
type Faults struct {
	suspected map[int32]event.Event // by thread
	// Reported is set once the death has its report.
	Reported bool
}

// handlerTime is how long a handler may take to end the process. One that
// jumps away recovers without telling us, so older suspicions lapse.
const handlerTime = 5 * time.Second

// See takes a record of the signal handler, and returns the one to report now.
func (f *Faults) See(e *event.Event) (fatal event.Event, report bool) {
	earlier, suspected := f.suspected[e.Thread]
	switch e.Site.Role {
	case layout.RoleFault:
		if f.suspected == nil {
			f.suspected = map[int32]event.Event{}
		}
		// A handler that calls abort is not the cause.
		if !suspected || signalOf(e) != syscall.SIGABRT || e.Time-earlier.Time > int64(handlerTime) {
			f.suspected[e.Thread] = e.Clone()
		}
	case layout.RoleFaultRecovered:
		delete(f.suspected, e.Thread)
	case layout.RoleFaultFatal:
		fatal, report = *e, !f.Reported
		followsHandler := signalOf(e) == syscall.SIGABRT || int32(e.Field("code").Number) <= 0
		if suspected && followsHandler && (signalOf(e) == 0 || e.Time-earlier.Time < int64(handlerTime)) {
			fatal = earlier
		}
		report = report && signalOf(&fatal) != 0
		f.Reported = f.Reported || report
	}
	return fatal, report
}

// signalOf is 0 for a record that only confirms its thread's suspicion.
func signalOf(e *event.Event) syscall.Signal { return syscall.Signal(int32(e.Field("signal").Number)) }

// Unsettled returns the fault whose handler ended a process that has just died
// without exit, with the given status if that is known.
func (f *Faults) Unsettled(status *syscall.WaitStatus) (fault event.Event, found bool) {
	for _, e := range f.suspected {
		killedByIt := status != nil && status.Signaled() && status.Signal() == signalOf(&e)
		otherCause := status != nil && (status.Signaled() && status.Signal() != syscall.SIGABRT || status.ExitStatus() == 0)
		if (killedByIt || !otherCause && time.Since(time.Unix(0, e.Time)) < handlerTime) && (!found || e.Time < fault.Time) {
			fault, found = e, true
		}
	}
	return fault, found && !f.Reported
}
