package crash

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/hpclog/hpclog/internal/event"
)

// Linux's signals on amd64 and arm64. cgoexport/signals.c has the same list.
var signalNames = strings.Fields(`0 HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM
	STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`)

// unreportable signals cannot be caught, or do not end a process.
var unreportable = []string{"0", "KILL", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "WINCH"}

// SignalName returns a name such as SIGSEGV.
func SignalName(signal syscall.Signal) string {
	if signal > 0 && int(signal) < len(signalNames) {
		return "SIG" + signalNames[signal]
	}
	return "signal " + strconv.Itoa(int(signal))
}

// Ending says how a process ended, in words that follow its name and as a field.
func Ending(status syscall.WaitStatus) (string, event.Field) {
	if !status.Signaled() {
		return fmt.Sprintf("ended with status %d", status.ExitStatus()), event.Int("status", status.ExitStatus())
	}
	how := "was killed by " + SignalName(status.Signal())
	if status.CoreDump() {
		how += " (core dumped)"
	}
	return how, event.String("signal", SignalName(status.Signal()))
}

// ParseSignals reads HPCLOG_SIGNALS, and returns the names of the good items
// even with an error. The C library, which needs its handlers before there is
// a drain, has a parser that agrees.
func ParseSignals(text string) (names []string, err error) {
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(`,;"'`, r) || unicode.IsSpace(r) }) {
		name := strings.TrimPrefix(strings.ToUpper(item), "SIG")
		if number, numberErr := strconv.ParseUint(item, 10, 5); numberErr == nil {
			name = signalNames[number]
		}
		switch {
		case strings.EqualFold(item, "default"):
			names = append(names, "ILL", "ABRT", "BUS", "FPE", "SEGV")
		case strings.EqualFold(item, "none"):
			names = nil
		case slices.Contains(signalNames, name) && !slices.Contains(unreportable, name):
			names = append(names, name)
		default:
			err = errors.Join(err, fmt.Errorf("%q is not a signal that ends a process and can be caught (write, for example, SEGV,FPE or 8,11 or default or none)", item))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

type code struct{ name, meaning string }

// Values of si_code that any signal can have.
var senderCodes = map[int]code{
	0:    {"SI_USER", "sent by kill"},
	0x80: {"SI_KERNEL", "raised by the kernel; for SIGSEGV, often an invalid pointer or a misaligned vector access"},
	-1:   {"SI_QUEUE", "sent by sigqueue"},
	-2:   {"SI_TIMER", "a timer expired"},
	-3:   {"SI_MESGQ", "a message queue changed"},
	-4:   {"SI_ASYNCIO", "asynchronous I/O completed"},
	-5:   {"SI_SIGIO", "queued SIGIO"},
	-6:   {"SI_TKILL", "sent by abort, raise or tkill"},
}

// Values of si_code from 1 up, by signal.
var faultCodes = map[syscall.Signal][]code{
	syscall.SIGSEGV: {
		{"SEGV_MAPERR", "address not mapped"}, {"SEGV_ACCERR", "no permission for this access"},
		{"SEGV_BNDERR", "bounds check failed"}, {"SEGV_PKUERR", "denied by a protection key"},
	},
	syscall.SIGBUS: {
		{"BUS_ADRALN", "misaligned address"}, {"BUS_ADRERR", "no page behind the address, as past the end of a mapped file"},
		{"BUS_OBJERR", "hardware error"}, {"BUS_MCEERR_AR", "hardware memory error"}, {"BUS_MCEERR_AO", "hardware memory error, not yet consumed"},
	},
	syscall.SIGFPE: {
		{"FPE_INTDIV", "integer division by zero"}, {"FPE_INTOVF", "integer overflow"},
		{"FPE_FLTDIV", "floating-point division by zero"}, {"FPE_FLTOVF", "floating-point overflow"},
		{"FPE_FLTUND", "floating-point underflow"}, {"FPE_FLTRES", "inexact floating-point result"},
		{"FPE_FLTINV", "invalid floating-point operation"}, {"FPE_FLTSUB", "subscript out of range"},
	},
	syscall.SIGILL: {
		{"ILL_ILLOPC", "illegal opcode"}, {"ILL_ILLOPN", "illegal instruction or operand, perhaps built for another processor"},
		{"ILL_ILLADR", "illegal addressing mode"}, {"ILL_ILLTRP", "illegal trap"}, {"ILL_PRVOPC", "privileged opcode"},
		{"ILL_PRVREG", "privileged register"}, {"ILL_COPROC", "coprocessor error"}, {"ILL_BADSTK", "internal stack error"},
	},
	syscall.SIGTRAP: {{"TRAP_BRKPT", "breakpoint"}, {"TRAP_TRACE", "trace trap"}},
}

func describeCode(signal syscall.Signal, number int) (name, meaning string) {
	c, known := senderCodes[number]
	if codes := faultCodes[signal]; number > 0 && number <= len(codes) {
		c, known = codes[number-1], true
	}
	if !known {
		return "si_code " + strconv.Itoa(number), "unknown"
	}
	return c.name, c.meaning
}

func hasAddress(signal syscall.Signal, number int) bool {
	return faultCodes[signal] != nil && number > 0 && number != 0x80
}
