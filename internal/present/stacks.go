package present

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/judge"
)

// StacksText returns merged stacks for people.
func StacksText(stacks []judge.Stack) string {
	const most = 1 << 10
	var out strings.Builder
	writeStacks(lineWriter(&out), stacks, most, most)
	return out.String()
}

func writeStacks(line printer, stacks []judge.Stack, mostStacks, mostFrames int) {
	for i, s := range stacks {
		// The last is the most common, which shows what the odd ones should be doing.
		if left := len(stacks) - mostStacks; left > 0 && i >= mostStacks-1 && i < len(stacks)-1 {
			if i == mostStacks-1 {
				line("  %s in --verbose", english.Plural(left, "more stack is", "more stacks are"))
			}
			continue
		}
		if s.Threads > s.Ranks.Len() {
			s.State += fmt.Sprintf(" (%d threads)", s.Threads)
		}
		line("  r%s  %s", s.Ranks.Brief(), s.State)
		if s.Unread != "" {
			line("      no stack: %s", s.Unread)
		}
		frames := judge.FramesToShow(s.Frames)
		for _, frame := range frames[:min(len(frames), mostFrames)] {
			line("      %s", judge.Brief(frame))
		}
		if len(frames) > mostFrames {
			line("      and %d more", len(frames)-mostFrames)
		}
	}
}
