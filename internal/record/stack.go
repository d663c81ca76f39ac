package record

import (
	"cmp"
	"fmt"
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
}

// Event returns the stack as a record of KindStack, without time and process.
func (s Stack) Event(reason string) Event {
	ids := strings.Trim(strings.ReplaceAll(fmt.Sprint(s.Threads), " ", ","), "[]")
	message := s.State + ListFrames(s.Frames)
	fields := []Field{String(ReasonKey, reason), String(StateKey, s.State), String(ThreadsKey, ids), String(ThreadNameKey, s.Name), FramesField(s.Frames)}
	if s.Unread != "" {
		message, fields = message+"; no stack: "+s.Unread, append(fields, String(UnreadKey, s.Unread))
	}
	frame, _ := Blame(s.Frames)
	place := frame.Place()
	place.Channel, place.File = StackChannel, cmp.Or(place.File, OwnFile)
	e := NewOfKind(KindStack, place, Info, message, fields...)
	if len(s.Threads) > 0 {
		e.Thread = s.Threads[0]
	}
	return e
}

// Stack is the inverse of Stack.Event, but for the frames, which many records have in common.
func (e *Event) Stack() Stack {
	text := func(key string) string { return strings.Clone(e.Field(key).Text) }
	s := Stack{Name: text(ThreadNameKey), State: text(StateKey), Unread: text(UnreadKey)}
	for word := range strings.SplitSeq(text(ThreadsKey), ",") {
		if id, err := strconv.ParseInt(word, 10, 32); err == nil {
			s.Threads = append(s.Threads, int32(id))
		}
	}
	return s
}
