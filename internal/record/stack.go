package record

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Stack is where some threads of a process are.
type Stack struct {
	Threads []int32 `json:"threads"`
	Name    string  `json:"name,omitempty"` // of the first thread
	// State is Running, or such as "blocked in read of /data/mesh.h5".
	State  string  `json:"state"`
	Frames []Frame `json:"frames"`
	// Unread says why there are no frames.
	Unread string `json:"unread,omitempty"`
	// Process and Awaits are as in ProcessKey and AwaitsKey, or empty.
	Process string `json:"process,omitempty"`
	Awaits  string `json:"awaits,omitempty"`
}

// NamesFile reports whether the state has a path, and not just a kind as in "read of a pipe".
func (s Stack) NamesFile() bool {
	return strings.Contains(s.State, " of ") && !strings.Contains(s.State, " of a ")
}

// BestStack returns the stack with the most weighty merits, which are listed with the weightiest first. Of equals it takes the first.
func BestStack(stacks []Stack, merits func(Stack) []bool) (best Stack, found bool) {
	bestScore := -1
	for _, s := range stacks {
		score := 0
		for _, merit := range merits(s) {
			if score *= 2; merit {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = s, score
		}
	}
	return best, bestScore >= 0
}

// Doing returns the state with what is known of the process and of what it waits for.
func (s Stack) Doing() string {
	text := s.State
	if s.Awaits != "" {
		text += ", for " + s.Awaits
	}
	if s.Process != "" {
		text += ", in " + s.Process
	}
	return text
}

// Event returns the stack as a record of KindStack, without time and process.
func (s Stack) Event(reason string) Event {
	ids := strings.Trim(strings.ReplaceAll(fmt.Sprint(s.Threads), " ", ","), "[]")
	message := s.Doing() + ListFrames(s.Frames)
	fields := []Field{String(ReasonKey, reason), String(StateKey, s.State), String(ThreadsKey, ids), String(ThreadNameKey, s.Name), FramesField(s.Frames)}
	if s.Unread != "" {
		message, fields = message+"; no stack: "+s.Unread, append(fields, String(UnreadKey, s.Unread))
	}
	fields = append(fields, slices.DeleteFunc([]Field{String(ProcessKey, s.Process), String(AwaitsKey, s.Awaits)}, func(f Field) bool { return f.Text == "" })...)
	frame, _ := Blame(s.Frames)
	place := frame.Place()
	place.Channel, place.File = StackChannel, cmp.Or(place.File, OwnFile)
	e := NewOfKind(KindStack, place, Info, message, fields...)
	if len(s.Threads) > 0 && s.Process == "" { // in a node file, the thread says whose record it is
		e.Thread = s.Threads[0]
	}
	return e
}

// Stack is the inverse of Stack.Event, but for the frames, which many records have in common.
func (e *Event) Stack() Stack {
	text := func(key string) string { return strings.Clone(e.Field(key).Text) }
	s := Stack{Name: text(ThreadNameKey), State: text(StateKey), Unread: text(UnreadKey), Process: text(ProcessKey), Awaits: text(AwaitsKey)}
	for word := range strings.SplitSeq(text(ThreadsKey), ",") {
		if id, err := strconv.ParseInt(word, 10, 32); err == nil {
			s.Threads = append(s.Threads, int32(id))
		}
	}
	return s
}

// StackOf returns the stack that a thread has.
func StackOf(stacks []Stack, thread int32) (Stack, bool) {
	if at := slices.IndexFunc(stacks, func(s Stack) bool { return slices.Contains(s.Threads, thread) }); at >= 0 {
		return stacks[at], true
	}
	return Stack{}, false
}
