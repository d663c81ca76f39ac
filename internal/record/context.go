package record

import (
	"encoding/json"
	"slices"

	"github.com/hpclog/hpclog/internal/record/value"
)

// ownKeys have a meaning in those of hpclog's records that get a context.
var ownKeys = []string{
	CallKey, CommKey, MembersKey, SeqKey, RootKey, OpKey, CountKey, TypeKey, PeerKey, PeersKey, TagKey, SourceKey, SourceTagKey, NthKey, SourceNthKey,
	NameKey, OfKey, MixedKey, RequestsKey, DoneKey, PollsKey, OffsetKey, PathKey, CodeKey, ErrorKey, FatalKey, DetailKey, BeganTickKey, DurationKey,
	SizeKey, TimeoutKey, KernelsKey, StateKey, WaitedKey, HangKey, CommNameKey, LimitKey, PolledKey, SuspendedKey, DumpedKey, BusyKey, CallingKey, LockedKey,
	StatusKey, SignalKey, WholeTaskKey, SignalCodeKey, SignalErrnoKey, SenderPIDKey, SenderUIDKey, FunctionKey, FramesKey, UnseenKey, RecoveredKey,
	ResidentBytesKey, GrowthKey, LimitBytesKey, OOMKillsKey, PeakBytesKey, SpaceKey, AddressKey, BytesKey, HandlesKey, HeldKey, FailedKey, SpanKey, ContextKey,
}

// Joined is a statement together with the keys of a context. Each key occurs once.
type Joined struct {
	Site *Site
	// Context is the site of the record of KindContext, or nil.
	Context *Site

	// The values of the statement and of the context, and which of them stay. kept is nil if all do.
	kinds [2][]value.Kind
	kept  [2][]bool
	names value.List // the value of ContextKey, if the site has that
}

// Join adds the keys of a context, which may be nil. Of a statement's equal keys the last stays.
//
// A statement's own field wins over the context's. But in hpclog's own records, the
// context's key gets a prefix wherever a reader could take it for one of hpclog's.
func Join(site, context *Site) *Joined {
	j, s := &Joined{Context: context}, site.Statement
	j.kinds[0], j.kept[0], s.Keys = site.ValueKinds, slices.Repeat([]bool{true}, len(site.plan.Kinds)), nil
	for i, key := range site.Keys {
		stays := !hasKey(site.Keys[i+1:], key.Name)
		j.kept[0] = append(j.kept[0], stays)
		if stays {
			s.Keys = append(s.Keys, key)
		}
	}
	if site.Timed { // the tick has become a duration by now, and will not be last
		s.Keys[len(s.Keys)-1].Name = DurationKey
	}
	if context != nil {
		j.addContext(&s)
	}
	for i := range j.kept {
		if !slices.Contains(j.kept[i], false) {
			j.kept[i] = nil
		}
	}
	j.Site, _ = NewSite(s) // both were valid
	return j
}

func (j *Joined) addContext(s *Statement) {
	var names []string
	j.kinds[1] = j.Context.ValueKinds
	for _, key := range j.Context.Keys {
		if s.Kind != KindPlain && (hasKey(s.Keys, key.Name) || slices.Contains(ownKeys, key.Name)) {
			key.Name = cutName(ContextPrefix + key.Name)
		}
		stays := !hasKey(s.Keys, key.Name) && len(s.Keys) < value.MaxFields-1
		j.kept[1] = append(j.kept[1], stays)
		if stays {
			s.Keys, names = append(s.Keys, key), append(names, key.Name)
		}
	}
	if s.Kind.TellsOfTrouble() || s.Kind != KindPlain && s.Level >= Error {
		text, _ := json.Marshal(names) // strings cannot fail
		s.Keys, j.names = append(s.Keys, Key{ContextKey, value.JSON}), value.AppendText(nil, text)
	}
}

func hasKey(keys []Key, name string) bool {
	return slices.ContainsFunc(keys, func(key Key) bool { return key.Name == name })
}

// OnlyAppends reports whether a joined record's values are just the statement's, and then the context's.
func (j *Joined) OnlyAppends() bool { return j.kept[0] == nil && j.kept[1] == nil && j.names == nil }

// Append adds the values of a joined record to dst.
func (j *Joined) Append(dst, values, context value.List) value.List {
	for part, rest := range [2]value.List{values, context} {
		if j.kept[part] == nil {
			dst = append(dst, rest...)
		}
		for i, stays := range j.kept[part] {
			size := rest.Measure(j.kinds[part][i : i+1])
			if stays {
				dst = append(dst, rest[:size]...)
			}
			rest = rest[size:]
		}
	}
	return append(dst, j.names...)
}

// ContextKeys returns the keys that one of hpclog's records about trouble has got from its thread's context.
func (e *Event) ContextKeys() (keys []string) {
	if names := e.Field(ContextKey).Text; names != "" && e.Site.Kind != KindPlain {
		_ = json.Unmarshal([]byte(names), &keys) // a damaged list names none
	}
	return keys
}
