package sys

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"
)

// signalNames has Linux's signals on amd64 and arm64, by number.
var signalNames = strings.Fields(`0 HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM
	STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`)

// unreportable signals cannot be caught, or do not end a process.
var unreportable = []string{"0", "KILL", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "WINCH"}

// DefaultSignals are those that HPCLOG_SIGNALS=default catches.
var DefaultSignals = []string{"ILL", "ABRT", "BUS", "FPE", "SEGV"}

// ReportableSignals returns the signals' names, without SIG, indexed by
// number. The name is empty for a signal that cannot get a crash report.
func ReportableSignals() []string {
	names := slices.Clone(signalNames)
	for number, name := range names {
		if slices.Contains(unreportable, name) {
			names[number] = ""
		}
	}
	return names
}

// SignalName returns a name such as SIGSEGV.
func SignalName(signal syscall.Signal) string {
	if signal > 0 && int(signal) < len(signalNames) {
		return "SIG" + signalNames[signal]
	}
	return "signal " + strconv.Itoa(int(signal))
}

// DescribeEnd says how a process ended, in words that follow its name.
func DescribeEnd(status syscall.WaitStatus) string {
	if !status.Signaled() {
		return fmt.Sprintf("ended with status %d", status.ExitStatus())
	}
	how := "was killed by " + SignalName(status.Signal())
	if status.CoreDump() {
		how += " (core dumped)"
	}
	return how
}

// ParseSignals reads HPCLOG_SIGNALS, and returns the names of the good items
// even with an error. The C library, which needs its handlers before there is
// a drain, has its own parser over the same table.
func ParseSignals(text string) (names []string, err error) {
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(`,;"'`, r) || unicode.IsSpace(r) }) {
		name := strings.TrimPrefix(strings.ToUpper(item), "SIG")
		if number, numberErr := strconv.ParseUint(item, 10, 5); numberErr == nil {
			name = signalNames[number]
		}
		switch {
		case strings.EqualFold(item, "default"):
			names = append(names, DefaultSignals...)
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
