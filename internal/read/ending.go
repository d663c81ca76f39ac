package read

import (
	"os"
	"slices"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// An ending is first tried with endingBytes.
const endingBytes, sortedEndingBytes = 64 << 10, 4 << 20

// One that has to be sorted needs sortedEndingBytes or sortedEndingRecords, since the
// last batch of one process may stand behind the newer records of others. Tests lower it.
var sortedEndingRecords = 1 << 15

// mostEndingRecords bounds the memory for finding an ending. Beyond it the whole log is read.
const mostEndingRecords = 8 << 20

// KeepToEndings, before Merge, leaves out what is not needed for the last records of each file. Merge still yields more than those.
// Unless needsPIDs is set, that may be the start records which name the host and pid of text records.
func (s *Set) KeepToEndings(records int, needsPIDs bool) {
	s.wantsEndings = true
	for _, in := range s.inputs {
		if c, isFile := in.source.(*chain); isFile {
			c.findEnding(records, !needsPIDs)
		}
	}
}

// findEnding tries longer and longer endings, so its time depends only on how far back the records are.
func (c *chain) findEnding(records int, inText bool) {
	paths, sizes := c.pathsAhead(), []int64(nil)
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return
		}
		sizes = append(sizes, info.Size())
	}
	for length := int64(endingBytes); ; length *= 4 {
		first, from := len(paths)-1, -length
		for ; first >= 0 && from+sizes[first] <= 0; first-- {
			from += sizes[first]
		}
		if first < 0 {
			return
		}
		if from = startAfter(paths[first], from+sizes[first], inText); from == 0 && length < sortedEndingBytes && sizes[first] > 4*length {
			continue // a binary log's last stream is longer
		} else if from == 0 && first == 0 {
			return
		}
		switch times, ranks, isSorted := c.timesOf(paths[first:], from); {
		case len(times) > mostEndingRecords:
			return
		case isSorted && length < sortedEndingBytes && len(times) < sortedEndingRecords:
		case len(times) >= records && (!isSorted || endsWithNewest(times, ranks, records)):
			c.queue, c.isEnding, c.from = c.queue[first:], true, from
			c.set.reading.Skimmed = true
			return
		}
	}
}

func startAfter(path string, from int64, inText bool) int64 {
	part, err := OpenPart(path)
	if err != nil {
		return 0
	}
	defer part.Close()
	head := make([]byte, 2)
	_, _ = part.ReadAt(head, 0)
	if source, err := decoded(part, head); err != nil || source != part {
		return 0
	}
	return logfile.StartAfter(part, from, inText)
}

// timesOf returns those of the wanted records, how many ranks they are of, and whether a sorter would change their order.
func (c *chain) timesOf(paths []string, from int64) (times []int64, _ int, isSorted bool) {
	isFirst, ranks := true, map[int]bool{}
	for e := range c.preview(paths, from, nil) {
		isSorted, isFirst = isSorted || e.OnNode || isFirst && !e.Is(record.KindStart) && len(c.set.inputs) <= mostCaptures, false
		if !e.Unwanted && !e.Is(record.KindStart) { // that may be a repeat
			if times, ranks[e.Rank] = append(times, e.Time), true; len(times) > mostEndingRecords {
				break
			}
		}
	}
	return times, len(ranks), isSorted
}

// endsWithNewest reports whether none of the newest records is likely to stand before an ending. One that did would be followed by
// what the other ranks' rings had then. So the ending must begin well before those records in time, or hold more than such rings do.
func endsWithNewest(times []int64, ranks, records int) bool {
	const ringRecords = 64 << 10
	early, late := times[:len(times)/8], times[len(times)/8:]
	if len(early) == 0 || len(late) < records || records == 0 {
		return records == 0
	}
	slices.Sort(late)
	lead := late[len(late)-records] - slices.Max(early)
	return lead >= int64(usualLag) || lead >= 0 && len(times) >= ranks*ringRecords
}

// keepToEnding takes each entry of a chain that leaves out older records.
func (c *chain) keepToEnding(e *logfile.Entry) {
	if c.entries == 1 && c.from > 0 && c.content.Direct() != nil {
		c.scanner, e.Unwanted = c.scanner.From(c.from), true // the first record has told how to read the file
	}
	e.Unwanted = e.Unwanted || e.Is(record.KindStart) && e.Again
}
