package cat

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
)

// progress is a line on a terminal that says how far a long read has come.
type progress struct {
	terminal io.Writer // nil if there is none
	total    int64
	due      time.Time
	shown    bool
}

const progressDelay, progressEvery = time.Second, 200 * time.Millisecond

func (p *progress) update(read int64) {
	if p.terminal == nil || time.Now().Before(p.due) {
		return
	}
	text := humanize.Bytes(uint64(read))
	if read <= p.total {
		text += fmt.Sprintf(" of %s (%d%%)", humanize.Bytes(uint64(p.total)), read*100/max(p.total, 1))
	}
	fmt.Fprintf(p.terminal, "\rhpclog cat: read %s\x1b[K\r", text)
	p.shown, p.due = true, time.Now().Add(progressEvery)
}

// erase makes room for other text on the terminal.
func (p *progress) erase() {
	if p.shown {
		fmt.Fprint(p.terminal, "\x1b[K")
	}
	p.shown, p.due = false, time.Now().Add(progressDelay)
}
