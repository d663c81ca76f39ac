package job

import (
	"encoding/json"
	"strings"
	"time"
	"unique"

	"github.com/hpclog/hpclog/internal/record"
)

// World is the id of MPI_COMM_WORLD.
const World = "world"

// Call is a record of a call of MPI or PyTorch, or of the state of a thread that is in one or has left it.
type Call struct {
	Signature
	Comm, Of, Peers, Members, State    string
	Size, Peer, Tag, Source, SourceTag int
	Seq, Time, Took                    int64
	// Nth and SourceNth are -1 for a call that moves no message.
	Nth, SourceNth                    int64
	Thread                            int32
	Returned, Failed, Hang, Suspended bool
	// Context is the thread's, in words. Only a state has it.
	Context string
	// Rare is set for polls that are so far apart that the program must be working between them.
	Rare bool
}

// Signature is a call's place, and the arguments on which ranks must agree. Bytes is -1 if it is not known.
type Signature struct {
	At           Site
	Count, Bytes int64
}

// Waits reports whether the call is a state in which the thread waits.
func (c *Call) Waits() bool { return c.State == record.Blocked || c.State == record.Polling && !c.Rare }

// Since returns when the call or the state began.
func (c *Call) Since() int64 { return c.Time - c.Took }

// IsOfTorch reports whether the call is one of torch.distributed.
func (s Signature) IsOfTorch() bool { return s.At.Call != "" && !strings.HasPrefix(s.At.Call, "MPI") }

// Initializes reports whether the call starts MPI or torch.distributed.
func (s Signature) Initializes() bool {
	return strings.HasPrefix(s.At.Call, "MPI_Init") || s.At.Call == "MPI_Session_init" || s.At.Call == "init_process_group"
}

// Leaves reports whether the call closes the connections of a rank of PyTorch. Its Seq is that of the last collective, and its Of any exception under way.
func (s Signature) Leaves() bool { return s.At.Call == "destroy_process_group" }

// Finalizes reports whether the call ends MPI.
func (s Signature) Finalizes() bool { return s.At.Call == "MPI_Finalize" }

// Sends reports whether the call sends a message. Of the names that move one, only those have "end" in them.
func (s Signature) Sends() bool { return strings.Contains(s.At.Call, "end") }

// CallReader parses the records of calls. Its zero value is ready.
type CallReader struct {
	sites map[CallSite]Site
	last  Site
}

// keep copies a word, since a record's text is valid only until the next is read.
func keep(word string) string {
	if word == World {
		return World
	}
	return unique.Make(word).Value()
}

// Read returns a call that shares no memory with e.
func (r *CallReader) Read(e *record.Event) Call {
	c := Call{Peer: record.NoPeer, Source: record.NoPeer, Tag: record.UnknownPeer, Time: e.Time, Thread: e.Thread, Nth: -1, SourceNth: -1}
	c.Bytes = -1
	var polls int64
	site := CallSite{Place: Place{File: e.Site.File, Line: e.Site.Line}, Root: record.UnknownPeer}
	for field := range e.Fields {
		switch field.Key {
		case record.CallKey:
			site.Call = field.Text
		case record.OpKey:
			site.Op = field.Text
		case record.TypeKey:
			site.Type = field.Text
		case record.RootKey:
			site.Root = int(field.Int())
		case record.CommKey:
			c.Comm = keep(field.Text)
		case record.OfKey:
			c.Of = keep(field.Text)
		case record.PeersKey:
			c.Peers = strings.Clone(field.Text)
		case record.MembersKey:
			c.Members = keep(field.Text)
		case record.StateKey:
			c.State = keep(field.Text)
		case record.SizeKey:
			c.Size = int(field.Int())
		case record.SeqKey:
			c.Seq = field.Int()
		case record.CountKey:
			c.Count = field.Int()
		case record.BytesKey:
			c.Bytes = field.Int()
		case record.PeerKey:
			c.Peer = int(field.Int())
		case record.TagKey:
			c.Tag = int(field.Int())
		case record.SourceKey:
			c.Source = int(field.Int())
		case record.SourceTagKey:
			c.SourceTag = int(field.Int())
		case record.DurationKey:
			c.Took, c.Returned = field.Int(), true
		case record.WaitedKey:
			c.Took = field.Int()
		case record.NthKey:
			c.Nth = field.Int()
		case record.SourceNthKey:
			c.SourceNth = field.Int()
		case record.PollsKey:
			polls = field.Int()
		case record.ErrorKey:
			c.Failed = true
		case record.HangKey:
			c.Hang = field.Number != 0
		case record.SuspendedKey:
			c.Suspended = field.Number != 0
		}
	}
	if site.Call == "" { // the start of a persistent collective, or an open request
		site.Call = c.Of
	}
	const longestWaitingGap = int64(20 * time.Millisecond)
	c.At, c.Rare = r.share(site), c.State == record.Polling && c.Took/max(polls, 1) > longestWaitingGap
	return c
}

func (r *CallReader) share(site CallSite) Site {
	if last := r.last.CallSite; last != nil && last.Place == site.Place && last.Op == site.Op && last.Type == site.Type && last.Root == site.Root {
		return r.last
	}
	shared, known := r.sites[site]
	if !known {
		if r.sites == nil || len(r.sites) == mostShared {
			r.sites = map[CallSite]Site{}
		}
		text, _ := json.Marshal(site) // strings and numbers cannot fail
		shared = siteFrom(text)
		r.sites[CallSite{Place: shared.Place, Op: shared.Op, Type: shared.Type, Root: shared.Root}] = shared
	}
	r.last = shared
	return shared
}
