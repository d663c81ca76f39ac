package watch

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
)

// goFrame matches a frame of a Go traceback: function, file and line.
var goFrame = regexp.MustCompile(`(?m)^(\S+)\(.*\)\n\t(.+):(\d+)(?: .*)?$`)

// describePanic describes what the Go runtime printed as it ended the program.
func describePanic(text string) CrashReport {
	text = strings.TrimSpace(text)
	// The first goroutine is the one at fault; a fatal error lists thousands more.
	const maxBytes = 16 << 10
	if len(text) > maxBytes {
		text = text[:strings.LastIndexByte(text[:maxBytes], '\n')+1] + "..."
	}
	report := CrashReport{Message: text}
	var frames []record.Frame
	var endOfFirst int // of the first goroutine
	for _, at := range goFrame.FindAllStringSubmatchIndex(text, -1) {
		line, _ := strconv.Atoi(text[at[6]:at[7]])
		frame := record.Frame{Function: text[at[2]:at[3]], File: text[at[4]:at[5]], Line: line}
		if frames == nil || at[0] == endOfFirst+1 {
			frames, endOfFirst = append(frames, frame), at[1]
		}
		inRuntime := frame.Function == "panic" || strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/")
		if !inRuntime && report.Fields == nil {
			report.Place = record.Place{Function: frame.Function, File: frame.File, Line: frame.Line}
			report.Fields = []record.Field{record.String(record.FunctionKey, frame.Function)}
		}
	}
	if frames != nil {
		report.Fields = append(report.Fields, record.FramesField(frames))
	}
	return report
}

// DeferredPanic describes a panic from the stack of a deferred call. The cause
// is nil if that call could not get it.
func DeferredPanic(cause any, stack []byte) CrashReport {
	headline := "panic"
	if cause != nil {
		headline = fmt.Sprint("panic: ", cause)
	}
	goroutine, frames, _ := strings.Cut(string(stack), "\n")
	if at := strings.Index(frames, "\npanic("); at >= 0 {
		frames = frames[at+1:]
	}
	return describePanic(headline + "\n\n" + goroutine + "\n" + frames)
}
