package logfile

import (
	"github.com/hpclog/hpclog/internal/read/search"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sink/hlog"
)

// Query says which records a reader wants. Scanners leave out the others, except that each
// yields its first record and those of hpclog's own channel, which tell how to read the rest.
type Query struct {
	// NewTest returns the test of a record, for use on one goroutine. It alone decides. A nil test takes all.
	NewTest func() func(*Entry) bool
	// The hints follow from the test, and let a scanner pass over records without reading them.
	Hints

	// NewEncoder, if set, lets a scanner that has cores to spare fill in Entry.Line.
	NewEncoder func() format.Encoder
	// Outline, if set, gets the index of each block that may have wanted records, in place of those. Scanners must have no jobs ahead then.
	Outline func(*hlog.Index)
	// SawChannel, if set, learns the channels of all records but those that are Skimmed.
	SawChannel func(name string)
	// Survey, if set, sees the records that the query does not want too. Nothing is passed over unread until it is over.
	Survey Survey
	// GoesOn, if set, is called now and then while no record is found. False ends the file.
	GoesOn func() bool
}

// A Survey looks for something among all records. It may get one more than once.
type Survey interface {
	// SeeSite gets each statement of a binary log, and reports whether its records have more to tell.
	SeeSite(*record.Site) bool
	See(*Entry)
	IsOver() bool
}

func (q *Query) isSurveying() bool { return q.Survey != nil && !q.Survey.IsOver() }

// Hints hold for each record that a query's test takes. The zero value says nothing.
type Hints struct {
	// HasTimes reports whether a time from earliest to latest may do.
	HasTimes func(earliest, latest int64) bool
	HasRank  func(rank int) bool
	// LeastLevel is above all levels for a site of which no record will do.
	LeastLevel func(*record.Site) record.Level
	// Terms are all in the message and fields.
	Terms []search.Term
}

// asking is what a Reading has worked out from its query.
type asking struct {
	test        func(*Entry) bool
	hasTest     bool
	verdicts    map[*record.Site]verdict
	siteFinders []*search.SiteFinder
	textFinders map[doubts]*search.Finder
	workers     chan *worker
}

// verdict is what a query makes of a statement.
type verdict struct {
	least record.Level
	// inValues has a bit for each term that only a single value can hold: a string, or one of the term's numbers.
	inValues uint8
	numbers  [][]search.Number
	isOwn    bool
	// isSurveyed is set if the query's survey wants to see the records.
	isSurveyed bool
}

func (r *Reading) takes(e *Entry) bool {
	if !r.hasTest {
		r.test, r.hasTest = r.Query.NewTest(), true
	}
	if r.Query.SawChannel != nil {
		r.Query.SawChannel(e.Channel)
	}
	if r.Query.isSurveying() {
		r.Query.Survey.See(e)
	}
	return r.test == nil || r.test(e)
}

func (r *Reading) verdictOn(definition *hlog.Definition) verdict {
	const mostVerdicts = 1 << 16
	q, site := r.Query, definition.Site
	v, known := r.verdicts[site]
	if !known {
		if r.verdicts == nil || len(r.verdicts) == mostVerdicts {
			r.verdicts = map[*record.Site]verdict{}
		}
		if v.isOwn = site.Channel == record.OwnChannel; q.LeastLevel != nil {
			v.least = q.LeastLevel(site)
		}
		if q.SawChannel != nil {
			q.SawChannel(site.Channel)
		}
		v.isSurveyed = q.isSurveying() && q.Survey.SeeSite(site)
		for _, term := range q.Terms[len(r.siteFinders):] {
			r.siteFinders = append(r.siteFinders, search.NewSiteFinder(term))
		}
		for i, finder := range r.siteFinders {
			numbers, only := finder.Holders(site)
			if v.numbers = append(v.numbers, numbers); only {
				v.inValues |= 1 << i
			}
		}
		r.verdicts[site] = v
	}
	for i := 0; v.inValues>>i != 0; i++ {
		for text := range definition.Texts {
			if r.siteFinders[i].Strings.Suspects(text) {
				v.inValues &^= 1 << i
			}
		}
	}
	return v
}

// blockVerdict is what a query makes of a block's index.
type blockVerdict struct {
	wanted bool
	// needed is set if the block has a record that is yielded whatever the query says, or a site that is lost.
	needed bool
	// surveyed is set if the survey has to see the records. They are needed then, and no other core may read them.
	surveyed bool
	// inValues holds for all wanted sites. For the terms of inNumbers, numbers has those of each site, by its place in the index.
	inValues, inNumbers uint8
	numbers             [][][]search.Number
}

func (r *Reading) verdictOnBlock(index *hlog.Index) (b blockVerdict) {
	if b.inValues = 1<<len(r.Query.Terms) - 1; b.inValues != 0 {
		b.numbers = make([][][]search.Number, len(index.Sites))
	}
	for place, definition := range index.Sites {
		if definition == nil {
			b.needed = true
			continue
		}
		v := r.verdictOn(definition)
		b.surveyed = b.surveyed || v.isSurveyed && r.Query.isSurveying()
		if b.needed = b.needed || v.isOwn; index.HasFrom(v.least) {
			b.wanted, b.inValues = true, b.inValues&v.inValues
			for term, numbers := range v.numbers {
				b.numbers[place], b.inNumbers = v.numbers, b.inNumbers|uint8(min(len(numbers), 1))<<term
			}
		}
	}
	if q := r.Query; b.needed || b.surveyed {
		return blockVerdict{wanted: true, needed: true, surveyed: b.surveyed}
	} else if q.HasRank != nil && !q.HasRank(index.Process.Rank) || q.HasTimes != nil && !q.HasTimes(index.Earliest, index.Latest) {
		b.wanted = false
	}
	return b
}

// lacksTerm reports whether the block's values show that it has no match.
func (b blockVerdict) lacksTerm(block *hlog.Slices, finders []*search.SiteFinder, scratch *[]byte) bool {
	for _, terms := range []uint8{b.inValues &^ b.inNumbers, b.inValues & b.inNumbers} { // strings alone are quicker
		for term, finder := range finders {
			if terms>>term&1 != 0 && !suspectsTexts(block, finder) && (b.inNumbers>>term&1 == 0 || !block.AnyNumbers(func(place int, columns []uint64, rows int) bool {
				return b.numbers[place] != nil && finder.SuspectsNumbers(b.numbers[place][term], columns, rows, scratch)
			})) {
				return true
			}
		}
	}
	return false
}

func suspectsTexts(block *hlog.Slices, finder *search.SiteFinder) bool {
	for texts := range block.Texts {
		if finder.Strings.Suspects(texts) {
			return true
		}
	}
	return false
}

// goesOn asks the query after every few megabytes.
func (s *Scanner) goesOn() bool {
	const every = 4 << 20
	if q := s.reading.Query; q != nil && q.GoesOn != nil && s.in.offset >= s.askAt {
		s.askAt, s.stopped = s.in.offset+every, !q.GoesOn()
	}
	return !s.stopped
}
