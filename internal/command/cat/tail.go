package cat

import (
	"slices"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

// tail holds the last records until it is known that they are the last.
type tail struct {
	isOn    bool
	size    int
	entries []logfile.Entry
	oldest  int
}

func (t *tail) add(e *logfile.Entry) {
	if len(t.entries) < t.size {
		t.entries = append(t.entries, e.Clone())
	} else if t.size > 0 {
		t.entries[t.oldest], t.oldest = e.Clone(), (t.oldest+1)%t.size
	}
}

// endTail prints them. Later records are printed as they come.
func (p *printer) endTail() {
	for _, e := range slices.Concat(p.tail.entries[p.tail.oldest:], p.tail.entries[:p.tail.oldest]) {
		p.print(&e)
	}
	p.tail = tail{}
}
