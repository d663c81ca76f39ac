package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

const (
	maxMessages, maxCrashes = 4000, 20
	// maxVariants is how many texts of one statement get a row each.
	maxVariants              = 25
	messageBytes, crashBytes = 2000, 8000
)

// messages folds the records that differ only in time and origin.
type messages struct {
	records    int
	statements map[statement]map[string]*message
	rows       [record.Fatal + 1]int
}

type statement struct {
	record.Place
	Level record.Level
}

type message struct {
	statement
	Text, Fields string
	// Alike is set if the row stands for other texts too.
	Alike bool
	Ranks settings.Ranks
	Count int
	since int64
}

// When returns the time of the row's first record, since the start of the run.
func (m *message) When() string { return duration(max(m.since, 0)) }

// Where returns file:line, or "" if the place is not known.
func (m *message) Where() string {
	if m.File == record.OwnFile {
		return ""
	}
	return strings.TrimSuffix(fmt.Sprintf("%s:%d", m.File, m.Line), ":0")
}

// RankList returns the ranks for the page's filter. A very long list is cut.
func (m *message) RankList() string { return value.Cut(m.Ranks.String(), 4000) }

// add counts a record. If isCall is set its fields are ignored, so that calls
// which differ only in arguments share a row.
func (all *messages) add(e *record.Event, since int64, isCall bool) {
	text := value.Cut(strings.TrimRight(e.Message(), "\n"), messageBytes)
	var fields string
	if len(e.Site.Keys) > 0 && !isCall {
		if e.Site.Kind == record.KindCrash { // the message already shows the frames
			e = new(e.WithFields(e.FieldsExcept(record.FramesKey)))
		}
		body := string(format.AppendBody(nil, e))
		fields = value.Cut(body[strings.LastIndexByte(body, '\t')+1:], lineBytes)
	}
	all.count(e, text+"\x00"+fields, text, fields, since)
}

// addCrash groups crashes by signal, status and stack. It ignores the first line, which names the rank.
func (all *messages) addCrash(e *record.Event, since int64) {
	text := value.Cut(e.Message(), crashBytes)
	_, stack, _ := strings.Cut(text, "\n")
	all.count(e, fmt.Sprint(e.Field(record.SignalKey).Text, e.Field(record.StatusKey).Number, stack), text, "", since)
}

func (all *messages) count(e *record.Event, key, text, fields string, since int64) {
	all.records++
	s := statement{e.Site.Place, e.Level}
	variants, alike := all.statements[s], false
	if variants[key] == nil && len(variants) >= maxVariants {
		key, alike = "", true
	}
	if variants[key] == nil {
		if all.rows[e.Level] == maxMessages {
			return
		}
		if variants == nil {
			if variants = map[string]*message{}; all.statements == nil {
				all.statements = map[statement]map[string]*message{}
			}
			all.statements[s] = variants
		}
		variants[key] = &message{statement: s, Text: text, Fields: fields, Alike: alike, since: since}
		all.rows[e.Level]++
	}
	m := variants[key]
	m.Ranks.Add(e.Process.Rank)
	m.Count, m.since = m.Count+1, min(m.since, since)
}

// chosen returns up to most rows, preferring the most severe, in time order.
func (all *messages) chosen(most int) (rows []*message) {
	for _, variants := range all.statements {
		rows = slices.AppendSeq(rows, maps.Values(variants))
	}
	byTime := func(a, b *message) int { return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(a.Text, b.Text)) }
	slices.SortFunc(rows, func(a, b *message) int { return cmp.Or(cmp.Compare(b.Level, a.Level), byTime(a, b)) })
	rows = rows[:min(len(rows), most)]
	slices.SortFunc(rows, byTime)
	return rows
}

func count(rows []*message) (records int) {
	for _, m := range rows {
		records += m.Count
	}
	return records
}
