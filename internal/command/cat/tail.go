package cat

import (
	"slices"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// tail holds the last matches and their context, until it is known that they are the last.
type tail struct {
	Context
	size int
	held []*heldEntry
	// spares have been dropped, and lend their memory to later ones.
	spares []*heldEntry
	// kept is how many were left after the last pruning.
	kept int
}

type heldEntry struct {
	logfile.Entry
	isMatch, isNeeded bool
}

func (t *tail) add(e *logfile.Entry, isMatch bool) {
	if len(t.spares) == 0 {
		t.spares = append(t.spares, new(heldEntry))
	}
	h := t.spares[len(t.spares)-1]
	e.CopyTo(&h.Entry)
	h.isMatch, t.spares, t.held = isMatch, t.spares[:len(t.spares)-1], append(t.held, h)
	if len(t.held) > t.kept+t.kept/4+256 {
		t.prune()
	}
}

// prune keeps the last matches, their context, and what a match that is still to come would need.
func (t *tail) prune() {
	wanted := map[int]int{} // how many more records of each rank
	wants := func(rank int, atFirst int) bool {
		left, known := wanted[rank]
		if !known {
			left = atFirst
		}
		wanted[rank] = max(left-1, 0)
		return left > 0
	}
	matches := 0
	for _, h := range slices.Backward(t.held) {
		if h.isMatch = h.isMatch && matches < t.size; h.isMatch {
			matches++
		}
		if h.isNeeded = t.Before > 0 && wants(h.Rank, t.Before) || h.isMatch; h.isMatch && t.Before > 0 {
			wanted[h.Rank] = t.Before
		}
	}
	clear(wanted)
	kept := t.held[:0]
	for _, h := range t.held {
		if t.After > 0 && wants(h.Rank, 0) || h.isNeeded {
			kept = append(kept, h)
		} else {
			t.spares = append(t.spares, h)
		}
		if h.isMatch && t.After > 0 {
			wanted[h.Rank] = t.After
		}
	}
	t.held, t.kept = kept, len(kept)
}

// foldedTail is the tail of --fold: its last lines. To fold only the last records would name too few ranks.
type foldedTail struct {
	size  int
	lines []foldedLine
}

type foldedLine struct {
	event *record.Event
	ranks settings.Ranks
}

func (t *foldedTail) add(e *record.Event, ranks settings.Ranks) {
	t.lines = append(t.lines, foldedLine{e, ranks})
	t.lines = t.lines[max(len(t.lines)-t.size, 0):]
}

func (p *printer) beginTail() {
	if p.Tail != nil && p.Fold {
		p.foldedTail = &foldedTail{size: *p.Tail}
	} else if p.Tail != nil {
		p.tail = &tail{Context: p.Context, size: *p.Tail}
	}
}

// endTail prints it. Later records are printed as they come.
func (p *printer) endTail() {
	if t := p.tail; t != nil {
		p.tail = nil
		t.prune()
		for _, h := range t.held {
			p.take(&h.Entry, h.isMatch)
		}
	}
	if t := p.foldedTail; t != nil {
		p.folder.ReleaseOlder(0)
		p.foldedTail = nil
		for _, line := range t.lines {
			p.printFolded(line.event, line.ranks)
		}
	}
}
