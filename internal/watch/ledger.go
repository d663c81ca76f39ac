package watch

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/record/value"
)

// Ledger knows each block of memory that is live. Its zero value is ready.
type Ledger struct {
	// mutex is held by the observer that is using the ledger. A Go program's
	// ledger passes from one observer to the next.
	mutex sync.Mutex
	books
}

type books struct {
	spaces map[string]*space
	// gap says why the ledger has not seen everything, or is empty.
	gap       string
	inherited bool
	cleared   bool
	// recent and older hold the last frees, to tell a double free from an unknown one.
	recent, older map[blockID]freed
}

type space struct {
	name string
	live map[uint64]block
	// reused holds blocks whose address was allocated again before their free was
	// logged, as happens to a thread that logs after it frees.
	reused      map[uint64][]block
	most        int // the most blocks that the map live has held
	bytes, peak uint64
}

type block struct {
	site  *record.Site
	bytes uint64
}

type blockID struct {
	space   *space
	address uint64
}

type freed struct {
	block
	by *record.Site
}

const recentFrees = 4096

// NewPartialLedger returns a ledger for a process whose earlier one is out of reach.
func NewPartialLedger() *Ledger { return &Ledger{books: books{gap: "records were lost"}} }

func (l *Ledger) used() bool { return len(l.spaces) > 0 }

// markPartial notes that records are missing. From then on the ledger claims no leak or bad free.
func (l *Ledger) markPartial(why string) { l.gap = cmp.Or(l.gap, why) }

// markInherited notes that the earlier records went to the ledger of a drain that is gone.
func (l *Ledger) markInherited() {
	l.inherited = true
	l.markPartial("another drain had the earlier records")
}

func (l *Ledger) partial() bool { return l.gap != "" }

// clear forgets all blocks, as an exec does.
func (l *Ledger) clear() { l.books = books{cleared: true} }

func (l *Ledger) space(name string) *space {
	if l.spaces[name] == nil {
		if l.spaces == nil {
			l.spaces = map[string]*space{}
		}
		name = strings.Clone(name)
		l.spaces[name] = &space{name: name, live: map[uint64]block{}, reused: map[uint64][]block{}}
	}
	return l.spaces[name]
}

// see takes the record of an allocation or a free. It may return a warning, without time or origin.
func (l *Ledger) see(e *record.Event) (warning record.Event, warn bool) {
	var id blockID
	var bytes uint64
	for field := range e.Fields {
		switch field.Key {
		case record.SpaceKey:
			id.space = l.space(field.Text)
		case record.AddressKey:
			id.address = field.Number
		case record.BytesKey:
			bytes = field.Number
		}
	}
	if id.space == nil {
		return warning, false
	}
	if e.Site.Kind == record.KindAllocated {
		id.space.add(id.address, block{e.Site, bytes})
		return warning, false
	}
	if b, found := id.space.remove(id.address); found {
		if l.recent == nil || len(l.recent) == recentFrees {
			l.recent, l.older = map[blockID]freed{}, l.recent
		}
		l.recent[id] = freed{b, e.Site}
		return warning, false
	}
	if l.partial() {
		return warning, false
	}
	address := record.Field{Key: record.AddressKey, Kind: value.Pointer, Number: id.address}
	return record.NewOfKind(record.KindBadFree, e.Site.Place, record.Warn, l.describeBadFree(id), record.String(record.SpaceKey, id.space.name), address), true
}

func (s *space) add(address uint64, b block) {
	if earlier, taken := s.live[address]; taken {
		s.reused[address] = append(s.reused[address], earlier)
	}
	s.live[address], s.bytes = b, s.bytes+b.bytes
	s.most, s.peak = max(s.most, len(s.live)), max(s.peak, s.bytes)
}

func (s *space) remove(address uint64) (b block, found bool) {
	if earlier := s.reused[address]; len(earlier) > 0 {
		b, found = earlier[0], true
		if s.reused[address] = earlier[1:]; len(earlier) == 1 {
			delete(s.reused, address)
		}
	} else if b, found = s.live[address]; found {
		delete(s.live, address)
	}
	s.bytes -= b.bytes
	if len(s.live) < s.most/8-128 { // a map does not shrink by itself
		s.live, s.most = maps.Collect(maps.All(s.live)), len(s.live)
	}
	return b, found
}

func where(site *record.Site) string { return fmt.Sprintf("%s:%d", site.File, site.Line) }

func (l *Ledger) describeBadFree(id blockID) string {
	for _, frees := range []map[blockID]freed{l.recent, l.older} {
		if f, found := frees[id]; found {
			return fmt.Sprintf("double free of %#x: %s allocated at %s, and freed at %s", id.address, printf.Size(f.bytes), where(f.site), where(f.by))
		}
	}
	for _, other := range l.spaces {
		if b, found := other.live[id.address]; found {
			return fmt.Sprintf("unknown free of %#x in %s: it was allocated in %s, at %s", id.address, id.space.name, other.name, where(b.site))
		}
	}
	return fmt.Sprintf("unknown free of %#x: it was never allocated, or was freed long ago", id.address)
}
