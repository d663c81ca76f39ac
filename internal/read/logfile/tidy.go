package logfile

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
)

// tidier undoes what terminals, editors and launchers do to lines.
type tidier struct {
	queue [][]byte
	// pieces holds, for each Open MPI tag, the start of a line that another tag interrupted.
	pieces     map[string][]byte
	pieceBytes int
}

var (
	colourCode = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")
	// Open MPI forwards output in chunks, and tags each, also in mid-line.
	openMPITag = regexp.MustCompile(`\[(?:[\w.-]+@)?\d+,\d+\]<std(?:out|err)>:`)
)

func (t *tidier) idle() bool { return len(t.queue) == 0 }

func (t *tidier) dropLine() {
	if len(t.queue) == 1 {
		t.queue = t.queue[:0]
	} else {
		t.queue = t.queue[1:]
	}
}

// tidy queues the lines in raw, whose memory they may share.
func (t *tidier) tidy(raw []byte) {
	raw = bytes.TrimLeft(raw, "\x00\ufeff")
	var tags [][]int
	if bytes.Contains(raw, []byte("]<std")) {
		tags = openMPITag.FindAllIndex(raw, -1)
	}
	if len(tags) == 0 || tags[0][0] > 0 || t.pieceBytes > maxLineBytes {
		t.add(raw)
		return
	}
	if t.pieces == nil {
		t.pieces = map[string][]byte{}
	}
	for i, tag := range tags {
		name, end := string(raw[tag[0]:tag[1]]), len(raw)
		if i+1 < len(tags) {
			end = tags[i+1][0]
		}
		line := t.pieces[name]
		if t.pieceBytes -= len(line); line == nil {
			line = []byte(name)
		}
		if line = append(line, raw[tag[1]:end]...); i+1 < len(tags) {
			t.pieces[name], t.pieceBytes = line, t.pieceBytes+len(line)
		} else {
			delete(t.pieces, name)
			t.add(line)
		}
	}
}

func (t *tidier) add(line []byte) {
	if bytes.IndexByte(line, 0x1b) >= 0 {
		line = colourCode.ReplaceAll(line, nil)
	}
	// Records hold no carriage return, so each one ends a line.
	for part := range bytes.SplitSeq(line, []byte("\r")) {
		if len(part) > 0 {
			t.queue = append(t.queue, part)
		}
	}
}

// abandonPieces queues the lines that never ended, and reports whether there were any.
func (t *tidier) abandonPieces() bool {
	for _, name := range slices.Sorted(maps.Keys(t.pieces)) {
		t.add(t.pieces[name])
	}
	t.pieces, t.pieceBytes = nil, 0
	return len(t.queue) > 0
}
