package watch

import (
	"encoding/binary"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sys"
)

// CrashReport is a crash record but for its time and origin.
type CrashReport struct {
	Place   record.Place
	Message string
	Fields  []record.Field
}

// describeFault describes the record that the C library's signal handler wrote.
func describeFault(e *record.Event, proc string, modules examiner) CrashReport {
	number := func(key string) int { return int(int32(e.Field(key).Number)) }
	signal, code, address := syscall.Signal(number(record.SignalKey)), number(record.CodeKey), e.Field(record.AddressKey).Number
	codeName, meaning := describeCode(signal, code)

	var text strings.Builder
	fmt.Fprintf(&text, "thread %d", e.Thread)
	if name := e.Field(record.ThreadNameKey).Text; name != "" {
		fmt.Fprintf(&text, " (%s)", name)
	}
	fmt.Fprintf(&text, " got %s (%s), %s (%s)", sys.SignalName(signal), signal, codeName, meaning)
	fields := []record.Field{record.String(record.SignalKey, sys.SignalName(signal)), record.String(record.SignalCodeKey, codeName), record.Int(record.SignalErrnoKey, number(record.ErrnoKey))}
	switch sender := number(record.SenderKey); {
	case hasAddress(signal, code):
		fmt.Fprintf(&text, ", at address %#x", address)
		if distance := int64(address - e.Field(record.StackKey).Number); signal == syscall.SIGSEGV && distance > -4096 && distance < 1<<20 {
			text.WriteString(", next to the stack pointer: a stack overflow, it seems")
		}
		fields = append(fields, record.Field{Key: record.AddressKey, Kind: value.Pointer, Number: address})
	case code <= 0 && sender == e.Process.PID:
		text.WriteString(", sent by the process itself")
		fields = append(fields, record.Int(record.SenderPIDKey, sender))
	case code <= 0:
		fmt.Fprintf(&text, ", sent by process %d of user %d", sender, number(record.UserKey))
		fields = append(fields, record.Int(record.SenderPIDKey, sender), record.Int(record.SenderUIDKey, number(record.UserKey)))
	}
	if errno := number(record.ErrnoKey); errno != 0 {
		fmt.Fprintf(&text, ", si_errno %d (%s)", errno, syscall.Errno(errno))
	}

	report := CrashReport{Message: text.String(), Fields: fields}
	report.addFrames(backtrace(e, proc, modules))
	return report
}

func (r *CrashReport) addFrames(frames []record.Frame) {
	r.Message += record.ListFrames(frames)
	if frame, found := record.Blame(frames); found {
		r.Place = frame.Place()
		if frame.Function != "" {
			r.Fields = append(r.Fields, record.String(record.FunctionKey, frame.Function))
		}
	}
	r.Fields = append(r.Fields, record.FramesField(frames))
}

// backtrace resolves the addresses in a record of the C library. With proc, the thread still waits where it logged.
func backtrace(e *record.Event, proc string, modules examiner) []record.Frame {
	q := stackQuestion{Maps: e.Field(record.MapsKey).Text, Proc: proc, StackPointer: e.Field(record.StackKey).Number, Mapped: time.Unix(0, e.Time)}
	for rest := []byte(e.Field(record.FramesKey).Text); len(rest) >= 8; rest = rest[8:] {
		q.Addresses = append(q.Addresses, binary.LittleEndian.Uint64(rest))
	}
	return modules(question{Stack: &q}).Stack
}
