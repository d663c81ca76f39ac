package logfile

import (
	"bytes"
	"io"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/hpclog/hpclog/internal/read/search"
	"github.com/hpclog/hpclog/internal/record"
)

// A search of text or JSON passes over whole records in which a finder suspects nothing. Besides
// the query's words, that looks for all that would change how the scanner reads later lines.

// doubts are what a scanner has yet to learn about its log.
type doubts struct{ ofSplices, ofTabs bool }

func (d doubts) marks() []search.Mark {
	marks := []search.Mark{{Texts: []string{record.OwnChannel + "]", record.OwnChannel + `"`, "]<std"}}}
	if d.ofSplices {
		marks = append(marks, search.Mark{Texts: []string{"Z][r"}, Unless: isInFirstHead})
	}
	if d.ofTabs { // what lostTab and releasedLostTab need
		for _, texts := range [][]string{{record.KindKey + "=", "version="}, {"call=", "signal="}, {"status="}, {" #0 "}} {
			marks = append(marks, search.Mark{Texts: texts})
		}
	}
	return marks
}

// isInFirstHead reports whether the time that ends at the given place is that of a head which begins a line.
func isInFirstHead(data []byte, timeEnd int) bool {
	at := timeEnd - timeBytes - 2
	for at > 0 && data[at] > ' ' && data[at] != '[' {
		at--
	}
	return at >= 0 && (at == 0 || data[at-1] == '\n') && headTimeEnd(data[at:]) == timeEnd-at
}

// headTimeEnd returns the place of the Z in a line that begins as a text record does, or else -1.
func headTimeEnd(line []byte) int {
	at := channelEnd(line)
	if at < 0 || !hasAt(line, at+1+timeBytes, "Z][r") {
		return -1
	}
	return at + 1 + timeBytes
}

// startsRecord reports whether a line is sure to continue no record.
func startsRecord(line []byte) bool { return hasAt(line, 0, `{"time":`) || headTimeEnd(line) >= 0 }

// lastRecordStart returns the last such line that begins up to at, or 0.
func lastRecordStart(data []byte, at int) int {
	for at > 0 {
		if at = bytes.LastIndexByte(data[:at], '\n'); at >= 0 && startsRecord(data[at+1:]) {
			return at + 1
		}
	}
	return 0
}

func (s *Scanner) textFinder() *search.Finder {
	const sampleBytes = 32 << 10
	r, d := s.reading, doubts{len(s.running) == 0, !s.sawTab}
	if r.textFinders == nil {
		r.textFinders = map[doubts]*search.Finder{}
	}
	if r.textFinders[d] == nil {
		sample := s.in.data[:min(len(s.in.data), sampleBytes)]
		r.textFinders[d] = search.NewFinder(search.Rarest(r.Query.Terms, sample), sample, d.ofTabs, d.marks()...)
	}
	return r.textFinders[d]
}

// skim begins between records. It stops before the record that has the next suspect.
func (s *Scanner) skim() {
	in, q := &s.in, s.reading.Query
	if q == nil || len(q.Terms) == 0 || in.offset < s.suspectEnd || !s.found || s.skipped.lostTabs || s.skipped.spliced > 0 || q.isSurveying() {
		return
	}
	finder, from := s.textFinder(), in.offset
	for {
		at := finder.Next(in.data, 0)
		isSuspect, start := at < len(in.data), lastRecordStart(in.data, at)
		s.suspectEnd, s.searched = in.offset+int64(at)+1, 0
		in.take(start)
		s.reading.Skimmed = s.reading.Skimmed || start > 0
		if isSuspect || len(in.data) > in.size/2 || !s.goesOn() {
			return
		}
		if file := in.direct(); file != nil && in.offset-from >= leapChunk {
			if to := leap(finder, file, in.offset); to > in.offset {
				in.moveTo(to, nil)
			}
			from = in.offset
		}
		if in.more(0) != nil {
			return
		}
	}
}

// A chunk stays in a core's cache between its reading and its search.
const leapChunk, leapChunks = 128 << 10, 512

var leapBuffers = sync.Pool{New: func() any { return new([leapChunk + 2*search.Reach]byte) }}

// leap is skim on all cores. It returns the start of a record before which there is no suspect.
func leap(finder *search.Finder, file io.ReaderAt, from int64) int64 {
	var starts [leapChunks]int64 // of the last record that begins in the clean part of each chunk
	var next atomic.Int64
	var stop sync.Mutex
	last := int64(leapChunks - 1)
	isWanted := func(chunk, suspect int64) bool {
		stop.Lock()
		defer stop.Unlock()
		last = min(last, suspect)
		return chunk <= last
	}
	var cores sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		cores.Go(func() {
			buffer := leapBuffers.Get().(*[leapChunk + 2*search.Reach]byte)
			defer leapBuffers.Put(buffer)
			for chunk, suspect := next.Add(1)-1, int64(math.MaxInt64); isWanted(chunk, suspect); chunk = next.Add(1) - 1 {
				offset := from + chunk*leapChunk - search.Reach
				n, _ := file.ReadAt(buffer[:], offset)
				data, end := buffer[:max(n, search.Reach)], search.Reach+leapChunk
				at := min(finder.Next(data, search.Reach), end)
				if start := lastRecordStart(data, at); start > 0 {
					starts[chunk] = offset + int64(start)
				}
				if at < end || n < len(buffer) {
					suspect = chunk
				}
			}
		})
	}
	cores.Wait()
	for _, start := range starts[:last+1] {
		from = max(from, start)
	}
	return from
}
