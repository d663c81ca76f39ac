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

// Panic describes what the Go runtime printed as it ended the program.
func Panic(text string) CrashReport {
	text = strings.TrimSpace(text)
	// The first goroutine is the one at fault; a fatal error lists thousands more.
	const maxBytes = 16 << 10
	if len(text) > maxBytes {
		text = text[:strings.LastIndexByte(text[:maxBytes], '\n')+1] + "..."
	}
	report := CrashReport{Message: text}
	for _, frame := range goFrame.FindAllStringSubmatch(text, -1) {
		if function := frame[1]; function != "panic" && !strings.HasPrefix(function, "runtime.") && !strings.HasPrefix(function, "internal/") {
			line, _ := strconv.Atoi(frame[3])
			report.Place = record.Place{Function: function, File: frame[2], Line: line}
			report.Fields = []record.Field{record.String("function", function)}
			break
		}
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
	return Panic(headline + "\n\n" + goroutine + "\n" + frames)
}
