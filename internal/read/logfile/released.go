package logfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
)

// The first release (commit 30da340) stored no kinds. This file infers them from that release's wording, which
// no other code may match. Do not update the strings here when today's messages change.

var crashHead = regexp.MustCompile(`^rank .*?on \S*: `)

func isReleasedStart(e *record.Event) bool {
	return e.Site.Channel == record.OwnChannel && e.Message() == "start"
}

var releasedOwnKinds = map[string]record.Kind{
	"start": record.KindStart, "end": record.KindEnd, "flight recorder begins": record.KindFlightBegin, "flight recorder ends": record.KindFlightEnd,
}

func releasedKind(e *record.Event) record.Kind {
	has := func(key string) bool {
		return slices.ContainsFunc(e.Site.Keys, func(k record.Key) bool { return k.Name == key })
	}
	says := func(prefix string) bool { return strings.HasPrefix(e.Message(), prefix) }
	switch channel := e.Site.Channel; {
	case has(record.HeldKey) && says("later records of this statement were held back"):
		return record.KindHeldBack
	case channel == record.OwnChannel && has(record.LostKey):
		return record.KindLoss
	case channel == record.OwnChannel:
		return releasedOwnKinds[e.Message()]

	// Only the report of a signal or a panic has a place in the program.
	case channel == record.CrashChannel && e.Site.File == record.OwnFile,
		channel == record.CrashChannel && crashHead.MatchString(e.Message()) && (e.Level == record.Fatal || has(record.StatusKey) || has(record.SignalKey)):
		return record.KindCrash

	case channel == record.MPIChannel && has(record.CallKey) && has(record.StateKey):
		return record.KindCallState
	case channel == record.MPIChannel && has(record.CallKey):
		return record.KindCall
	case channel == record.MPIChannel && has(record.OfKey):
		return record.KindCollectiveStart

	case channel != record.MemoryChannel:
	case e.Level == record.Warn && (says("double free of ") || says("unknown free of ")):
		return record.KindBadFree
	case e.Level == record.Warn && says("leak: "):
		return record.KindLeak
	case e.Level == record.Debug && has(record.SpaceKey) && has(record.AddressKey) && has(record.BytesKey):
		return record.KindAllocated
	case e.Level == record.Debug && has(record.SpaceKey) && has(record.AddressKey):
		return record.KindFreed
	}
	return record.KindPlain
}

// releasedLostTab is lostTab for records without a kind.
var releasedLostTab = regexp.MustCompile(` \] (?:start +version=|.*? +call=(?:MPI_|cl|cu)\w+ |rank \d+ on \S+: .*? +(?:signal|status)=|rank \d+ on \S+: thread \d+ .*\n +#0 )`)
