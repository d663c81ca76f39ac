package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// call is a record of the channel mpi.
type call struct {
	signature
	comm, of, peers, members, state string
	ranks                           int
	peer, tag, source, sourceTag    int
	seq, time, took                 int64
	thread                          int32
	hang, timed                     bool
	// nth and sourceNth are -1 for a call that moves no message.
	nth, sourceNth int64
	limit          int64
	commName       string
}

// signature is the arguments that all ranks of one collective must agree on, and the call's file and line.
type signature struct {
	name, op, datatype string
	root               int
	count, bytes       int64
	file               string
	line               int
}

// words interns strings, since a record's text is valid only until the next record is read.
type words struct {
	known map[string]string
	// recent spares most words the hash: there are few names of calls, types and operations.
	recent [64]string
}

func (w *words) keep(text string) string {
	if text == "" {
		return ""
	}
	recent := &w.recent[(len(text)+7*int(text[len(text)-1]))%len(w.recent)]
	if *recent == text {
		return *recent
	}
	const most = 1 << 16
	kept, known := w.known[text]
	if !known {
		if w.known == nil || len(w.known) == most {
			w.known = map[string]string{}
		}
		kept = strings.Clone(text)
		w.known[kept] = kept
	}
	*recent = kept
	return kept
}

func (w *words) readCall(e *record.Event) call {
	c := call{peer: record.NoPeer, source: record.NoPeer, tag: record.UnknownPeer, time: e.Time, thread: e.Thread, nth: -1, sourceNth: -1}
	c.root, c.bytes, c.file, c.line = record.UnknownPeer, -1, e.Site.File, e.Site.Line
	for field := range e.Fields {
		switch field.Key {
		case record.CallKey:
			c.name = w.keep(field.Text)
		case record.CommKey:
			c.comm = w.keep(field.Text)
		case record.OpKey:
			c.op = w.keep(field.Text)
		case record.TypeKey:
			c.datatype = w.keep(field.Text)
		case record.OfKey:
			c.of = w.keep(field.Text)
		case record.PeersKey:
			c.peers = w.keep(field.Text)
		case record.MembersKey:
			c.members = w.keep(field.Text)
		case record.StateKey:
			c.state = w.keep(field.Text)
		case record.SizeKey:
			c.ranks = int(field.Int())
		case record.SeqKey:
			c.seq = field.Int()
		case record.RootKey:
			c.root = int(field.Int())
		case record.CountKey:
			c.count = field.Int()
		case record.BytesKey:
			c.bytes = field.Int()
		case record.PeerKey:
			c.peer = int(field.Int())
		case record.TagKey:
			c.tag = int(field.Int())
		case record.SourceKey:
			c.source = int(field.Int())
		case record.SourceTagKey:
			c.sourceTag = int(field.Int())
		case record.DurationKey:
			c.took, c.timed = field.Int(), true
		case record.WaitedKey:
			c.took = field.Int()
		case record.NthKey:
			c.nth = field.Int()
		case record.SourceNthKey:
			c.sourceNth = field.Int()
		case record.LimitKey:
			c.limit = field.Int()
		case record.CommNameKey:
			c.commName = w.keep(field.Text)
		case record.HangKey:
			c.hang = field.Number != 0
		}
	}
	return c
}

func (c *call) waits() bool { return c.state == record.Blocked || c.state == record.Polling }

// Initializes reports whether the call of that name starts MPI.
func Initializes(name string) bool {
	return strings.HasPrefix(name, "MPI_Init") || name == "MPI_Session_init"
}

func (c *call) initializes() bool { return Initializes(c.name) }

func (c *call) since() int64 { return c.time - c.took }

func (c *call) age() time.Duration { return record.RoundAge(time.Duration(c.took)) }

// want is a message that a call waits to send or to get.
type want struct {
	peer, tag       int
	sends, receives bool // both are false if the direction is not known
	comm            string
	request         *half // the call that made the request, if that is known
}

func (c *call) takesFromAnyone() bool {
	return slices.ContainsFunc(c.wants(), func(w want) bool { return w.peer == record.AnyPeer })
}

func (c *call) wants() (wants []want) {
	name := strings.ToLower(c.name + c.of)
	sends, receives := strings.Contains(name, "send"), strings.Contains(name, "recv") || strings.Contains(name, "probe")
	if c.peer >= record.AnyPeer {
		wants = append(wants, want{c.peer, c.tag, sends, receives && !sends, c.comm, nil})
	}
	if c.source >= record.AnyPeer {
		wants = append(wants, want{c.source, c.sourceTag, false, true, c.comm, nil})
	}
	for text := range strings.SplitSeq(c.peers, ",") {
		if peer, err := strconv.Atoi(text); err == nil {
			wants = append(wants, want{peer: peer, tag: record.UnknownPeer, comm: c.comm})
		}
	}
	return wants
}

// at returns " at file:line", or "" if the place is not known.
func at(file string, line int) string {
	switch {
	case file == "" || file == record.OwnFile:
		return ""
	case line == 0:
		return " at " + file
	}
	return fmt.Sprintf(" at %s:%d", file, line)
}

func (c *call) String() string {
	if c.of != "" && c.of != "unknown" {
		return fmt.Sprintf("%s for an %s%s", c.name, c.of, at(c.file, c.line))
	}
	return c.name + at(c.file, c.line)
}

// communicator returns the words for the id of a communicator, a window or a file.
func (r *Run) communicator(id string) string {
	return cmp.Or(map[string]string{"world": "MPI_COMM_WORLD", "self": "MPI_COMM_SELF"}[id], r.names[id], id)
}

// name keeps the first words for an id, unless later ones have a name that the program gave.
func (r *Run) name(id, words string) {
	const most = 1 << 16
	if known := r.names[id]; words != "" && (known == "" && len(r.names) < most || known != "" && strings.HasSuffix(words, `"`)) {
		r.names[strings.Clone(id)] = words
	}
}
