package diff

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unsafe"

	"github.com/hpclog/hpclog/internal/diff/tape"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/words"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// This file says which records count, and which parts of them.

// ompChannel tells how the runtime has shared out work and when its threads fell idle, which is chance.
const ompChannel = "omp"

// order says what the order of a statement's records means. A later one is weaker.
type order uint8

const (
	// fixed is that of one thread.
	fixed order = iota
	// untold is that of goroutines and kernels, whose records do not tell them apart. There may be one or many.
	untold
	// free is that of several threads, and of what comes when other ranks or hpclog's observers are ready.
	free
)

// counts reports whether a record says what the program did, and not how quickly.
func counts(e *record.Event, kind record.Kind) bool {
	switch kind {
	case record.KindPlain:
		channel := e.Site.Channel
		return channel != record.OwnChannel && channel != record.CrashChannel && channel != ompChannel && !isPoll(e)
	case record.KindCall:
		return !isPoll(e)
	case record.KindOutput, record.KindCollectiveStart, record.KindGroup, record.KindOpenRequest, record.KindBadLayout, record.KindLoadFailed,
		record.KindAllocated, record.KindFreed, record.KindAllocationFailed, record.KindBadFree, record.KindLeak, record.KindHeldBack:
		return true
	}
	return false
}

// isPoll also holds for a wait for requests: which of them are left for it depends on the polls before. The calls that made them count.
func isPoll(e *record.Event) bool {
	switch channel := e.Site.Channel; {
	case e.Level >= record.Warn:
		return false
	case channel == record.CUDAChannel || channel == record.OpenCLChannel:
		call := e.Field(record.CallKey).Text
		return strings.HasSuffix(call, "Query") || call == "clGetEventInfo"
	case channel == record.MPIChannel:
		return e.Field(record.DoneKey).Key != "" || strings.HasPrefix(e.Field(record.CallKey).Text, "MPI_Wait")
	}
	return false
}

func orderOf(e *record.Event, kind record.Kind) order {
	switch kind {
	case record.KindGroup, record.KindOpenRequest, record.KindLoadFailed, record.KindBadFree, record.KindLeak:
		return free
	case record.KindCall:
		// A receive from any rank is logged with the rank that happened to be first.
		if call := strings.ToLower(e.Field(record.CallKey).Text); strings.HasSuffix(call, "recv") || strings.HasSuffix(call, "probe") {
			return free
		}
	}
	switch path.Ext(e.Site.File) {
	case ".go", ".cl", ".cu", ".cuh":
		return untold
	}
	return fixed
}

// extractor makes the records that are compared. Each goroutine needs a copy.
type extractor struct {
	*Options
	hosts words.Hosts
	// acrossRanks is set if ranks are compared with each other.
	acrossRanks bool

	scratch, text []byte
}

func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// extract reports false if nothing of the entry counts. The record is valid until the next call.
func (x *extractor) extract(e *logfile.Entry, r *tape.Record) bool {
	if len(x.Channels) > 0 && e.Level < x.Channels.Level(e.Channel, x.Channels.UnnamedInFilter()) {
		return false
	}
	event := e.Event()
	x.scratch = format.AppendPlace(x.scratch[:0], event.Site)
	placeBytes := len(x.scratch)
	x.scratch = format.AppendBody(x.scratch, event)
	body := x.scratch[placeBytes:]
	*r = tape.Record{Time: e.Time, Thread: e.Thread, Level: e.Level, Channel: e.Channel, Place: view(x.scratch[:placeBytes]), Text: view(body)}

	if slices.ContainsFunc(event.Site.Keys, func(key record.Key) bool { return key.Name == record.HeldKey }) {
		r.Held = event.Field(record.HeldKey).Int()
	}
	if e.Kind() == record.KindHeldBack {
		r.Statement = lastCalls
		return true
	}
	message := r.Text
	if tab := bytes.LastIndexByte(body, '\t'); len(event.Site.Keys) > 0 {
		message = r.Text[:tab]
		x.text = appendLastingFields(append(x.text[:0], body[:tab+1]...), r.Text[tab+1:])
		r.Text = strings.TrimRight(view(x.text), "\t ")
	}
	whole := r.Text
	if x.Ignore != nil && x.Ignore.MatchString(r.Text) {
		r.Text, message = without(x.Ignore, r.Text), without(x.Ignore, message)
		if strings.TrimSpace(r.Text) == "" {
			return false
		}
	}
	if x.acrossRanks {
		r.Text = withoutOwnNumber(r.Text, e.Rank)
	}
	if r.Text != whole {
		r.Shown = whole
	}
	r.Statement = x.hosts.Statement(r.Channel, message)
	return true
}
