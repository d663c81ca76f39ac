package job

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"
	"strings"
)

// Side is the sender's or the receiver's.
type Side uint8

// The sides.
const (
	Sending Side = iota
	Receiving
)

// Other returns the peer's side.
func (s Side) Other() Side { return 1 - s }

// Route is one rank's end of the messages that MPI keeps in order. On a route, the send and the receive of a message have the same number.
type Route struct {
	Comm      string
	Peer, Tag int32
	Side      Side
}

// Reverse returns the peer's end, given the rank whose end this is.
func (r Route) Reverse(own int) Route { return Route{r.Comm, int32(own), r.Tag, r.Side.Other()} }

// Half is some sends or receives in a row that have one Form. Their numbers go from First to Nth, or are 0 if they are not known.
type Half struct {
	*Form
	Peer, Tag  int32
	First, Nth int64
	// Time and Request are those of the last. Request is MPI.Requests after it, or 0 for a call that blocks.
	Time    int64
	Request int
}

// Form is what many Halves have in common, on all ranks. It must not be changed.
type Form struct {
	Signature
	Comm string
	Side Side
}

// Route returns the end at which the half is.
func (h *Half) Route() Route { return Route{h.Comm, h.Peer, h.Tag, h.Side} }

// Routes has a process's last Halves on each route that it has lately used. They are most of the
// facts of a large job, and so lie in one slice, and have an encoding of their own.
type Routes struct {
	halves []Half // by route, then oldest first
	count  int    // of routes
	// ForgottenUntil is the last use of any route that was dropped, or 0.
	ForgottenUntil int64
}

// All yields each route with its halves.
func (r *Routes) All(yield func(Route, []Half) bool) {
	for start := 0; start < len(r.halves); {
		route := r.halves[start].Route()
		end := r.endOf(route, start)
		if !yield(route, r.halves[start:end]) {
			return
		}
		start = end
	}
}

func (r *Routes) endOf(route Route, start int) (end int) {
	for end = start; end < len(r.halves) && r.halves[end].Route() == route; {
		end++
	}
	return end
}

func (r *Routes) find(route Route) (start, end int) {
	start, _ = slices.BinarySearchFunc(r.halves, route, func(h Half, route Route) int {
		return cmp.Or(cmp.Compare(h.Side, route.Side), cmp.Compare(h.Peer, route.Peer), cmp.Compare(h.Tag, route.Tag), strings.Compare(h.Comm, route.Comm))
	})
	return start, r.endOf(route, start)
}

// On returns the halves of one route, oldest first.
func (r *Routes) On(route Route) []Half {
	start, end := r.find(route)
	return r.halves[start:end]
}

// Last returns the zero Half if the process is not known to have used the route.
func (r *Routes) Last(route Route) Half {
	if halves := r.On(route); len(halves) > 0 {
		return halves[len(halves)-1]
	}
	return Half{}
}

// add returns the route's oldest half if that had to go, and otherwise the zero Half.
func (r *Routes) add(next Half, mostRoutes, mostHalves int) (dropped Half) {
	start, end := r.find(next.Route())
	halves := r.halves[start:end]
	if len(halves) > 0 {
		if last := &halves[len(halves)-1]; *last.Form == *next.Form && (last.Nth+1 == next.Nth || last.Nth+next.Nth == 0) {
			last.Nth, last.Time, last.Request = next.Nth, next.Time, next.Request
			return Half{}
		}
	}
	switch {
	case len(halves) == mostHalves:
		dropped = halves[0]
		halves[copy(halves, halves[1:])] = next
		return dropped
	case len(halves) == 0 && r.count >= mostRoutes:
		r.forgetOlderRoutes()
		return r.add(next, mostRoutes, mostHalves)
	case len(halves) == 0:
		r.count++
	}
	r.halves = slices.Insert(r.halves, end, next)
	return Half{}
}

func (r *Routes) forgetOlderRoutes() {
	var used []int64
	for _, halves := range r.All {
		used = append(used, halves[len(halves)-1].Time)
	}
	slices.Sort(used)
	middle := used[len(used)/2-1]
	kept := Routes{ForgottenUntil: max(r.ForgottenUntil, middle)}
	for _, halves := range r.All {
		if halves[len(halves)-1].Time > middle {
			kept.halves, kept.count = append(kept.halves, halves...), kept.count+1
		}
	}
	*r = kept
}

// storedForm is a Form as a summary has it.
type storedForm struct {
	Site, Comm   string
	Count, Bytes int64
	Side         Side
}

var forms pool[Form]

func formFrom(text []byte) *Form {
	return forms.get(text, func(text string) *Form {
		var s storedForm
		_ = json.Unmarshal([]byte(text), &s) // it is our own
		return &Form{Signature{siteFrom([]byte(s.Site)), s.Count, s.Bytes}, keep(s.Comm), s.Side}
	})
}

// GobEncode implements gob.GobEncoder. A half that has the form of the one before leaves it out.
func (r Routes) GobEncode() (data []byte, err error) {
	put := func(numbers ...int64) {
		for _, n := range numbers {
			data = binary.AppendVarint(data, n)
		}
	}
	put(int64(len(r.halves)), int64(r.count), r.ForgottenUntil)
	for i, h := range r.halves {
		var form []byte
		if i == 0 || *h.Form != *r.halves[i-1].Form {
			form, _ = json.Marshal(storedForm{h.At.json, h.Comm, h.Count, h.Bytes, h.Side})
		}
		put(int64(h.Peer), int64(h.Tag), h.First, h.Nth, h.Time, int64(h.Request), int64(len(form)))
		data = append(data, form...)
	}
	return data, nil
}

// GobDecode implements gob.GobDecoder.
func (r *Routes) GobDecode(data []byte) error {
	next := func() int64 {
		n, length := binary.Varint(data)
		data = data[max(length, 0):]
		return n
	}
	r.halves = make([]Half, min(uint64(next()), uint64(len(data))))
	r.count, r.ForgottenUntil = int(next()), next()
	var form *Form
	for i := range r.halves {
		r.halves[i] = Half{nil, int32(next()), int32(next()), next(), next(), next(), int(next())}
		length := uint64(next())
		if length > uint64(len(data)) || length == 0 && form == nil {
			return io.ErrUnexpectedEOF
		} else if length > 0 {
			form, data = formFrom(data[:length]), data[length:]
		}
		r.halves[i].Form = form
	}
	return nil
}
