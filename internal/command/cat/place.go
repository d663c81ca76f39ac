package cat

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// place is one item of --place.
type place struct {
	file string
	line int // or anyLine
	// isSeen is set once some record is known to be from there.
	isSeen atomic.Bool
}

const anyLine = -1

// parsePlaces reads a comma list of FILE and FILE:LINE. It drops a file's folders, as the logs do.
func parsePlaces(text string) (places []*place, _ error) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		file, number, hasLine := strings.Cut(item[strings.LastIndexByte(item, '/')+1:], ":")
		line, err := strconv.ParseUint(strings.TrimSpace(number), 10, 31)
		if file = strings.TrimSpace(file); file == "" || hasLine && err != nil {
			return nil, fmt.Errorf("%q is not a place (write solver.c:52, or solver.c for all its lines)", item)
		}
		p := &place{file: file, line: anyLine}
		if places = append(places, p); hasLine {
			p.line = int(line)
		}
	}
	if len(places) == 0 {
		return nil, fmt.Errorf("%q names no place", text)
	}
	return places, nil
}

func (p *place) has(file string, line int) bool {
	return (p.line == line || p.line == anyLine) && p.file == file
}

func (p *place) String() string { return placeName(p.file, p.line) }

func placeName(file string, line int) string {
	switch {
	case line == anyLine:
		return file
	case file == "" && line == 0:
		return format.NoPlace
	}
	return file + ":" + strconv.Itoa(line)
}

func placeCondition(places []*place) condition {
	isThere := func(site *record.Site) bool {
		return slices.ContainsFunc(places, func(p *place) bool { return p.has(site.File, site.Line) })
	}
	return condition{Hints: onlyIf(isThere), isSure: isThere, newTest: stateless(func(e *logfile.Entry) (passes bool) {
		file, line := e.Place()
		for _, p := range places {
			if p.has(file, line) {
				raise(&p.isSeen)
				passes = true
			}
		}
		return passes
	})}
}

// raise sets a flag that tests on several cores share. A store for each record would make them take turns.
func raise(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}
