package watch

import (
	"strconv"
	"syscall"
)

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
