package hlog

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sys"
)

// Run is records as a ring holds them. They may be damaged, or even change meanwhile.
type Run struct {
	Raw []byte
	// Only Most records are taken, and only those with ticks from First to Last.
	Most        int
	First, Last uint64
	Clock       *sys.TickConverter

	// Statement is the first record's site. If that is Timed, its last value is a tick, and is stored as the time since.
	// Site is the one to store: it also has the values of Context, which follow each record's own.
	Statement, Site *record.Site
	Context         value.List
	Process         *record.Process
}

// Batch is a stream of its own, so it needs no earlier block to be read. Its zero value is empty.
type Batch struct {
	// Compress is set before the first record is added.
	Compress bool
	Records  int
	RawBytes int   // what the records took in their rings
	Latest   int64 // the time of the last record

	encoder Encoder
	out     []byte
	lastRun int // bytes
	rows    [sliceRecords]uint32
}

// AddRun adds the first record of a run, and some or all of those after it that have the same
// site, level and thread. It returns their size and number, which is 0 if the first cannot be taken.
func (b *Batch) AddRun(run *Run) (bytes, records int) {
	e, s := &b.encoder, &b.encoder.slice
	if b.Records == 0 {
		e.compress = b.Compress
		e.Reset()
	} else if !e.takes(run.Process) {
		b.endBlock()
	}
	// The records are copied before they are checked. The size of the last run is the guess for how much to copy.
	header, _ := record.ReadHeader(run.Raw)
	start, most := len(s.values), min(e.room(), run.Most)
	s.values = append(s.values, run.Raw[:min(len(run.Raw), max(min(4*b.lastRun, most*header.Bytes(), blockBytes/4), header.Bytes()))]...)
	times := s.times[s.count:]
	records, twins, end := findRows(s.values, start, header, run, b.rows[:most], times)
	if s.values = s.values[:end]; records == 0 {
		return 0, 0
	}
	rows, times := b.rows[:records], times[:records]
	run.Clock.Times(times)
	if run.Statement.Timed {
		setDurations(s.values, rows, times, twins, run)
	}
	if len(run.Context) > 0 {
		s.values = addContext(s.values, rows, run)
	}
	site := e.siteFor(run.Site, run.Process, int64(times[0]), s.values[rows[0]:])
	site.rows = append(slices.Grow(site.rows, records), rows...)
	b.lastRun = end - start
	b.Records, b.RawBytes, b.Latest = b.Records+records, b.RawBytes+b.lastRun+records*len(run.Context), int64(times[records-1])
	e.added(site, header.Thread(), header.Level(), records, b.lastRun+records*(len(run.Context)-record.HeaderBytes))
	return b.lastRun, records
}

// addContext copies each row to the end of raw, with the context after it.
func addContext(raw []byte, rows []uint32, run *Run) []byte {
	for i, row := range rows {
		values := value.List(raw[row:])
		rows[i] = uint32(len(raw))
		raw = append(append(raw, values[:values.MeasureGaps(run.Statement.Gaps)]...), run.Context...)
	}
	return raw
}

func setDurations(raw []byte, rows []uint32, times []uint64, twins int, run *Run) {
	clock, size := *run.Clock, 0
	for i, row := range rows {
		if i == 0 || i >= twins {
			size = value.List(raw[row:]).MeasureGaps(run.Statement.Gaps)
		}
		began := raw[int(row)+size-8:][:8]
		binary.LittleEndian.PutUint64(began, uint64(max(int64(times[i])-clock.Time(binary.LittleEndian.Uint64(began)), 0)))
	}
}

// findRows notes where the values of each sound record are from raw[at] on, and its tick. It also counts the first one's twins.
func findRows(raw []byte, at int, header record.Header, run *Run, rows []uint32, ticks []uint64) (records, twins, end int) {
	gaps := run.Statement.Gaps
	for i := 0; i < len(rows); i++ {
		if len(raw)-at < record.HeaderBytes {
			return i, twins, at
		}
		own, tick := record.ReadHeader(raw[at : at+record.HeaderBytes])
		size := own.Bytes()
		if !own.Alike(header) || size < record.HeaderBytes || size > len(raw)-at || tick < run.First || tick > run.Last {
			return i, twins, at
		}
		if values := value.List(raw[at+record.HeaderBytes : at+size]); uint(len(values)-values.MeasureGaps(gaps)) >= 8 {
			return i, twins, at
		}
		rows[i], ticks[i], at = uint32(at+record.HeaderBytes), tick, at+size
		if i == 0 {
			twins = findTwins(raw[at-size:], size, run, ticks[:min(len(rows), 1+(len(raw)-at)/size)])
			i = twins - 1
			for twin, row := 1, rows[0]; twin < len(rows[:i+1]); twin++ {
				row += uint32(size)
				rows[twin] = row
			}
			at += i * size
		}
	}
	return len(rows), twins, at
}

// findTwins is a quicker check of the records that have the first one's header, and strings of its lengths. raw has room for all.
func findTwins(raw []byte, size int, run *Run, ticks []uint64) (records int) {
	base, first, span := unsafe.Pointer(unsafe.SliceData(raw)), run.First, run.Last-run.First
	for at, header := uint32(0), wordAt(base, 0); records < len(ticks) && wordAt(base, at) == header; records, at = records+1, at+uint32(size) {
		if ticks[records] = wordAt(base, at+8); ticks[records]-first > span {
			break
		}
	}
	// A length is read with the four bytes before it, since the record may end with it.
	at := uint32(record.HeaderBytes)
	for _, gap := range run.Statement.Gaps[:len(run.Statement.Gaps)-1] {
		at += uint32(gap)
		length, same := wordAt(base, at-4)>>32, 1
		for own := at - 4 + uint32(size); same < records && wordAt(base, own)>>32 == length; own += uint32(size) {
			same++
		}
		records, at = same, at+4+uint32(length)
	}
	return records
}

func (b *Batch) endBlock() {
	before := len(b.out)
	b.out = b.encoder.appendBlock(b.out)
	b.encoder.endBlock(len(b.out) - before)
}

// SiteBytes returns how much of the batch is definitions.
func (b *Batch) SiteBytes() int { return b.encoder.siteBytes + len(b.encoder.block.definitions) }

// Finish returns the blocks, which are valid until Clear.
func (b *Batch) Finish() []byte {
	if b.encoder.block.records > 0 {
		b.endBlock()
	}
	return b.out
}

// Clear empties a batch that is finished.
func (b *Batch) Clear() { b.Records, b.RawBytes, b.out, b.encoder.siteBytes = 0, 0, b.out[:0], 0 }
