package job

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// Halves yields what a call has sent or received, or has posted to be.
func (c *Call) Halves(yield func(Half) bool) {
	if c.Nth < 0 {
		return
	}
	side := Receiving
	if c.Sends() {
		side = Sending
	}
	if c.Peer >= record.AnyPeer && !yield(Half{&Form{c.Signature, c.Comm, side}, int32(c.Peer), int32(c.Tag), c.Nth, c.Nth, c.Time, 0}) {
		return
	}
	if c.SourceNth >= 0 && c.Source >= record.AnyPeer { // the record has only the data that is sent
		yield(Half{&Form{Signature{c.At, 0, -1}, c.Comm, Receiving}, int32(c.Source), int32(c.SourceTag), c.SourceNth, c.SourceNth, c.Time, 0})
	}
}

// Posts reports whether the call only begins a send or a receive.
func (s Signature) Posts() bool {
	return s.IsOfTorch() || strings.HasPrefix(s.At.Call, "MPI_I") && s.At.Call != "MPI_Improbe"
}

// How many Halves of a route are kept. In a replay they wait for the peer's, which may be far behind.
const keptHalves, replayedHalves = 2, 64

func (m *MPI) seeMessages(c *Call, in *replay) {
	switch name := c.At.Call; {
	case name == "MPI_Start" || name == "MPI_Startall" || name == "MPI_Cancel":
		m.Unnumbered = [2]bool{true, true}
	case name == "MPI_Waitall" || name == "MPI_Wait" || c.IsOfTorch() && c.Of != "" && c.Seq == 0:
		m.Awaited = m.Requests
	case c.Nth >= 0 && c.Posts():
		m.Requests++
	}
	mostRoutes, mostHalves := keptRoutes, keptHalves
	if in != nil {
		mostRoutes, mostHalves = in.mostRoutes, replayedHalves
	}
	for next := range c.Halves {
		if c.Posts() {
			next.Request = m.Requests
		}
		m.Unnumbered[next.Side] = m.Unnumbered[next.Side] || next.Nth == 0
		dropped := m.Routes.add(next, mostRoutes, mostHalves)
		m.Trimmed = m.Trimmed || dropped.Form != nil
		if dropped.Form != nil && in != nil {
			in.launch.compareHalves(in.rank, dropped.Route(), []Half{dropped})
		}
	}
}

// Message is a send with its receive.
type Message struct {
	Comm           string
	From, To, Tag  int
	Sent, Received Half
}

// Clash is the first message between two places whose types disagree, and the ranks of all such messages.
type Clash struct {
	Message
	Ranks settings.Ranks
}

const mostClashes = 8

// compareHalves looks for the other halves of some of a rank's.
func (l *Launch) compareHalves(k *Rank, route Route, halves []Half) {
	peer := l.Rank(int(route.Peer))
	if peer == nil {
		return
	}
	for _, other := range peer.MPI.Routes.On(route.Reverse(k.Number)) {
		for _, own := range halves {
			switch {
			case max(own.First, other.First, 1) > min(own.Nth, other.Nth):
			case route.Side == Sending:
				l.compareMessage(Message{route.Comm, k.Number, peer.Number, int(route.Tag), own, other})
			default:
				l.compareMessage(Message{route.Comm, peer.Number, k.Number, int(route.Tag), other, own})
			}
		}
	}
}

func (l *Launch) compareMessage(m Message) {
	if m.Sent.disagreesInType(m.Received.Signature) {
		at := slices.IndexFunc(l.Clashes, func(c Clash) bool {
			return c.Sent.At.Place == m.Sent.At.Place && c.Received.At.Place == m.Received.At.Place
		})
		if at < 0 && len(l.Clashes) < mostClashes {
			at, l.Clashes = len(l.Clashes), append(l.Clashes, Clash{Message: m})
		}
		if at >= 0 {
			l.Clashes[at].Ranks.Add(m.From)
			l.Clashes[at].Ranks.Add(m.To)
		}
	} else if receiver := l.Rank(m.To); m.Sent.Bytes > m.Received.Bytes && m.Received.Bytes >= 0 && receiver.TooLong == nil {
		receiver.TooLong = new(m)
	}
}

// Programs rightly pass MPI_BYTE or MPI_CHAR for anything, and a complex number as two reals. Types of one family and size are the same bits.
var typeFamily = regexp.MustCompile(`^MPI_(?:(U?INT(?:16|32|64)_T|INT|INTEGER[248]?|SHORT|LONG|LONG_LONG(?:_INT)?|UNSIGNED(?:_SHORT|_LONG|_LONG_LONG)?)|FLOAT|DOUBLE|LONG_DOUBLE|REAL[48]?|DOUBLE_PRECISION)$`)

func (s Signature) disagreesInType(other Signature) bool {
	if s.At.Type == other.At.Type || s.Count <= 0 || other.Count <= 0 {
		return false
	}
	if s.IsOfTorch() {
		return true
	}
	a, b := typeFamily.FindStringSubmatch(s.At.Type), typeFamily.FindStringSubmatch(other.At.Type)
	return a != nil && b != nil && ((a[1] == "") != (b[1] == "") || s.Bytes/s.Count != other.Bytes/other.Count)
}
