package judge

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/job"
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

// FramesToShow returns the program's own frames, or all if it has none.
func FramesToShow(frames []record.Frame) []record.Frame {
	if own := ownFrames(frames); len(own) > 0 {
		return own
	}
	return frames
}

var mpiFunction = regexp.MustCompile(`^P?(MPI_[A-Z][a-z_]+?)(?:_c)?$`)

func mpiName(function string) string {
	if !strings.Contains(function, "MPI_") { // far quicker, for the stacks of a large job
		return ""
	}
	return append(mpiFunction.FindStringSubmatch(function), "", "")[1]
}

// entryInto returns the function of MPI or of a runtime that the program has called, or "".
func entryInto(frames []record.Frame) (entry string) {
	for _, f := range frames {
		if f.IsOwn() {
			break
		}
		if name := mpiName(f.Function); name != "" {
			entry = name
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
	case isInProcessGroups(s.Frames):
		return "in torch.distributed"
	case s.State == record.Locked && entry != "" && !strings.Contains(entry, "Py") && slices.ContainsFunc(s.Frames, record.Frame.IsOwn):
		s.State = fmt.Sprintf("%s (%s)", s.State, strings.TrimLeft(strings.TrimPrefix(entry, "__GI_"), "_"))
	}
	return s.Doing()
}

// Brief is a frame without folders and parameters.
func Brief(f record.Frame) string {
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

func placeOf(f record.Frame) job.Place {
	return job.Place{File: path.Base(f.Place().File), Line: f.Line}
}

// describeThread completes a sentence such as "rank 2 is".
func describeThread(s record.Stack) string {
	if frame, found := record.Blame(s.Frames); found {
		return fmt.Sprintf("%s, in %s", stateOf(s), Brief(frame))
	} else if s.Unread != "" {
		return fmt.Sprintf("%s; it has no stack, since %s", s.State, s.Unread)
	}
	return stateOf(s)
}

// keyOf is equal for stacks that have the same frames of the program's own.
func keyOf(frames []record.Frame) (key string) {
	for _, f := range frames {
		if f.IsOwn() {
			key += fmt.Sprint("\n", f.Function, f.File, f.Line)
		}
		if f.IsOwn() && f.Function == "" {
			key += f.Module + f.Address
		}
	}
	return key
}

// StackMerger finds the threads that are at the same place. Its zero value is ready.
type StackMerger struct {
	stacks []Stack
	index  map[string]int
	// described spares the ranks that share their frames the work on them.
	described map[sameStack]description
}

type sameStack struct {
	frames        *record.Frame
	state, unread string
}

// description has a key that is equal for the stacks to be merged. tells is set if there is a frame of the program's own, or may be.
type description struct {
	key, state string
	tells      bool
}

// pids differ between ranks that are otherwise alike.
var pids = regexp.MustCompile(`process \d+ \((.*)\)`)

func (m *StackMerger) describe(s record.Stack) description {
	if s.Awaits != "" || s.Process != "" {
		s.Awaits, s.Process = pids.ReplaceAllString(s.Awaits, "$1"), pids.ReplaceAllString(s.Process, "a child ($1)")
	}
	same := sameStack{nil, s.Doing(), s.Unread}
	if len(s.Frames) > 0 {
		same.frames = &s.Frames[0]
	}
	d, known := m.described[same]
	if !known {
		state := stateOf(s)
		frame, isOwn := record.Blame(s.Frames)
		isScript := s.State == record.Reaping && frame.Line == 0 // a shell that waits for the program
		d = description{state + s.Unread + keyOf(s.Frames), state, !isScript && (s.Unread != "" || isOwn)}
		m.described[same] = d
	}
	return d
}

// Add takes the stacks of one process. Threads with no frame of the
// program's own, such as MPI's, are left out. If there are no others, the first stays.
func (m *StackMerger) Add(rank int, stacks []record.Stack) {
	if m.index == nil {
		m.index, m.described = map[string]int{}, map[sameStack]description{}
	}
	someTell := slices.ContainsFunc(stacks, func(s record.Stack) bool { return m.describe(s).tells })
	for i, s := range stacks {
		d := m.describe(s)
		if !d.tells && (someTell || i > 0) {
			continue
		}
		at, known := m.index[d.key]
		if !known {
			at = len(m.stacks)
			m.index[d.key], m.stacks = at, append(m.stacks, Stack{State: d.state, Frames: s.Frames, Unread: s.Unread})
		}
		m.stacks[at].Ranks.Add(rank)
		m.stacks[at].Threads += max(len(s.Threads), 1)
	}
}

// Stacks returns those of the fewest ranks first, and among them those outside MPI.
func (m *StackMerger) Stacks() []Stack {
	inMPI := func(s Stack) int { return strings.Count(s.State, "in MPI") + strings.Count(s.State, "in torch.") }
	return slices.SortedStableFunc(slices.Values(m.stacks), func(a, b Stack) int { return cmp.Or(a.Ranks.Len()-b.Ranks.Len(), inMPI(a)-inMPI(b)) })
}

func (in *inquiry) mergeStacks() []Stack {
	var merger StackMerger
	for _, k := range in.ranks {
		merger.Add(k.Number, k.stacks())
	}
	return merger.Stacks()
}
