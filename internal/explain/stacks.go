package explain

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// Stack is the threads of any number of ranks that are at the same place in the program.
type Stack struct {
	Ranks   settings.Ranks `json:"ranks"`
	Threads int            `json:"threads"`
	State   string         `json:"state"`
	// Frames are all those of the first thread. The others have the same frames of the program's own.
	Frames []record.Frame `json:"frames"`
	Unread string         `json:"unread,omitempty"`
}

func ownFrames(frames []record.Frame) []record.Frame {
	return slices.DeleteFunc(slices.Clone(frames), func(f record.Frame) bool { return !f.IsOwn() })
}

// framesToShow returns the program's own frames, or all if it has none.
func framesToShow(frames []record.Frame) []record.Frame {
	if own := ownFrames(frames); len(own) > 0 {
		return own
	}
	return frames
}

var mpiFunction = regexp.MustCompile(`^P?(MPI_[A-Z][a-z_]+?)(?:_c)?$`)

// entryInto returns the function of MPI or of a runtime that the program has called, or "".
func entryInto(frames []record.Frame) (entry string) {
	for _, f := range frames {
		if f.IsOwn() {
			break
		}
		if match := mpiFunction.FindStringSubmatch(f.Function); match != nil {
			entry = match[1]
		} else if strings.HasPrefix(path.Base(f.Module), "libmpi") && !strings.HasPrefix(entry, "MPI") {
			entry = "MPI" // the function that was called has jumped to another
		} else if f.Function != "" && !strings.HasPrefix(entry, "MPI") {
			entry, _, _ = strings.Cut(f.Function, "@")
		}
	}
	return entry
}

// stateOf leaves out what differs by chance between threads that wait in MPI, which spins and sleeps in turn.
func stateOf(s record.Stack) string {
	switch entry := entryInto(s.Frames); {
	case strings.HasPrefix(entry, "MPI"):
		return "in " + entry
	case s.State == record.Locked && entry != "" && slices.ContainsFunc(s.Frames, record.Frame.IsOwn):
		return fmt.Sprintf("%s (%s)", s.State, strings.TrimLeft(strings.TrimPrefix(entry, "__GI_"), "_"))
	}
	return s.State
}

// brief is a frame without folders and parameters.
func brief(f record.Frame) string {
	if at := strings.IndexByte(f.Function, '('); at > 0 && !strings.HasSuffix(f.Function[:at], ".") { // C++'s parameters, not Go's receiver
		f.Function = f.Function[:at]
	}
	if f.File != "" {
		f.File = path.Base(f.File)
	} else if f.Module != "" {
		f.Module = path.Base(f.Module)
	}
	if f.Repeats > 0 {
		return fmt.Sprintf("%s, %d times", f, 1+f.Repeats)
	}
	return f.String()
}

func placeOf(f record.Frame) Place {
	return Place{File: path.Base(f.Place().File), Line: f.Line}
}

// describeThread completes a sentence such as "rank 2 is".
func describeThread(s record.Stack) string {
	if frame, found := record.Blame(s.Frames); found {
		return fmt.Sprintf("%s, in %s", stateOf(s), brief(frame))
	} else if s.Unread != "" {
		return fmt.Sprintf("%s; it has no stack, since %s", s.State, s.Unread)
	}
	return stateOf(s)
}

// StackMerger finds the threads that are at the same place. Its zero value is ready.
type StackMerger struct {
	stacks []Stack
	index  map[string]int
}

// Add takes the stacks of one process. Threads with no frame of the
// program's own, such as MPI's, are left out. If there are no others, the first stays.
func (m *StackMerger) Add(rank int, stacks []record.Stack) {
	tells := func(s record.Stack) bool { return s.Unread != "" || slices.ContainsFunc(s.Frames, record.Frame.IsOwn) }
	someTell := slices.ContainsFunc(stacks, tells)
	for i, s := range stacks {
		if !tells(s) && (someTell || i > 0) {
			continue
		}
		state := stateOf(s)
		key := state + s.Unread
		for _, f := range ownFrames(s.Frames) {
			if key += fmt.Sprint("\n", f.Function, f.File, f.Line); f.Function == "" {
				key += f.Module + f.Address
			}
		}
		at, known := m.index[key]
		if !known {
			if m.index == nil {
				m.index = map[string]int{}
			}
			at, m.index[key], m.stacks = len(m.stacks), len(m.stacks), append(m.stacks, Stack{State: state, Frames: s.Frames, Unread: s.Unread})
		}
		m.stacks[at].Ranks.Add(rank)
		m.stacks[at].Threads += max(len(s.Threads), 1)
	}
}

// Stacks returns those of the fewest ranks first, and among them those outside MPI.
func (m *StackMerger) Stacks() []Stack {
	inMPI := func(s Stack) int { return strings.Count(s.State, "in MPI") }
	return slices.SortedStableFunc(slices.Values(m.stacks), func(a, b Stack) int { return cmp.Or(a.Ranks.Len()-b.Ranks.Len(), inMPI(a)-inMPI(b)) })
}

// StacksText returns merged stacks for people.
func StacksText(stacks []Stack) string {
	const most = 1 << 10
	var out strings.Builder
	writeStacks(lineWriter(&out), stacks, most, most)
	return out.String()
}

func writeStacks(line printer, stacks []Stack, mostStacks, mostFrames int) {
	for i, s := range stacks {
		// The last is the most common, which shows what the odd ones should be doing.
		if left := len(stacks) - mostStacks; left > 0 && i >= mostStacks-1 && i < len(stacks)-1 {
			if i == mostStacks-1 {
				line("  %s in --format json", english.Plural(left, "more stack is", "more stacks are"))
			}
			continue
		}
		if s.Threads > s.Ranks.Len() {
			s.State += fmt.Sprintf(" (%d threads)", s.Threads)
		}
		if line("  r%s  %s", s.Ranks.Brief(), s.State); s.Unread != "" {
			line("      no stack: %s", s.Unread)
		}
		frames := framesToShow(s.Frames)
		for _, frame := range frames[:min(len(frames), mostFrames)] {
			line("      %s", brief(frame))
		}
		if len(frames) > mostFrames {
			line("      and %d more", len(frames)-mostFrames)
		}
	}
}

func mergeStacksOf(ranks []*rank) []Stack {
	var merger StackMerger
	for _, k := range ranks {
		merger.Add(k.number, k.stacks())
	}
	return merger.Stacks()
}

// framesOf shares the frames between the records that have the same.
func (r *Run) framesOf(e *record.Event) []record.Frame {
	text := e.Field(record.FramesKey).Text
	frames, known := r.frames[text]
	if !known {
		if frames = e.Frames(); len(r.frames) < 1<<14 {
			r.frames[strings.Clone(text)] = frames
		}
	}
	return frames
}

func (p *process) seeStack(e *record.Event) {
	const mostStacks = 64
	stack := e.Stack(p.run.framesOf(e))
	if reason := e.Field(record.ReasonKey).Text; reason == record.Exit || reason == record.Abort {
		p.leaving = stack.Frames
	} else if e.Time != p.stacksAt {
		p.stacks, p.stacksAt = []record.Stack{stack}, e.Time
	} else if len(p.stacks) < mostStacks {
		p.stacks = append(p.stacks, stack)
	}
}
