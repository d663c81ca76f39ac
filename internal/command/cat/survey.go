package cat

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// survey looks among all records for the keys and places that the user has named, and for the nearest to those that none has.
type survey struct {
	fields []*fieldTest
	places []*place
	// nearest has the best candidate so far for each field, and then for each place.
	nearest    []candidate
	sawRecords bool
	// inText has, for each field, what matches its key before a number in a message. textLead has the first match, up to the number.
	inText   []*regexp.Regexp
	textLead []string
	// What is in these is not looked at again. They are emptied when they grow large.
	knownSites map[*record.Site]bool
	knownKeys  map[string]bool
}

type candidate struct {
	name string
	// distance is that of the names, and lines that of the line numbers.
	distance, lines int
}

const mostKnown = 1 << 16

func newSurvey(c *selector) *survey {
	s := &survey{
		fields: c.fields, places: c.places, nearest: make([]candidate, len(c.fields)+len(c.places)), textLead: make([]string, len(c.fields)),
		knownSites: map[*record.Site]bool{}, knownKeys: map[string]bool{},
	}
	for _, t := range c.fields {
		s.inText = append(s.inText, regexp.MustCompile(`(?:^|\W)(`+regexp.QuoteMeta(strings.ToValidUTF8(t.key, ""))+`[ :=]+)[-+]?\.?\d`))
	}
	return s
}

// IsOver implements logfile.Survey.
func (s *survey) IsOver() bool {
	return !slices.ContainsFunc(s.fields, func(t *fieldTest) bool { return !t.isSeen.Load() }) &&
		!slices.ContainsFunc(s.places, func(p *place) bool { return !p.isSeen.Load() })
}

// SeeSite implements logfile.Survey. Only the values show the keys within an object.
func (s *survey) SeeSite(site *record.Site) bool {
	s.seeNames(site)
	hasJSON := slices.ContainsFunc(site.Keys, func(key record.Key) bool { return key.Kind == value.JSON })
	for i, t := range s.fields {
		if !t.isSeen.Load() && (hasJSON || t.mayBeNestedIn(site) || s.mayBeTextIn(i, site)) {
			return true
		}
	}
	return false
}

func (s *survey) mayBeTextIn(field int, site *record.Site) bool {
	// A captured line, and a message of Python's, is a value and not the site's text.
	return s.textLead[field] == "" && (strings.Contains(site.Text, s.fields[field].key) || len(site.Text) <= len("%.*s"))
}

// See implements logfile.Survey.
func (s *survey) See(e *logfile.Entry) {
	s.seeNames(e.Event().Site)
	if len(s.fields) == 0 {
		return
	}
	for field := range e.Event().Fields {
		s.seeMembers(field.Key, field)
	}
	for i, t := range s.fields {
		if !t.isSeen.Load() && s.mayBeTextIn(i, e.Event().Site) {
			s.seeMessage(i, e.Event().Message())
		}
		if t.mayBeNestedIn(e.Event().Site) && format.FindField(e.Event(), t.key).Kind != 0 {
			raise(&t.isSeen)
		}
	}
}

func (s *survey) seeMessage(field int, message string) {
	if !strings.Contains(message, s.fields[field].key) {
		return
	}
	if match := s.inText[field].FindStringSubmatch(message); match != nil {
		s.textLead[field] = strings.Clone(match[1])
	}
}

func (s *survey) seeNames(site *record.Site) {
	if s.sawRecords = true; !isNew(s.knownSites, site) {
		return
	}
	for _, key := range site.Keys {
		s.seeKey(key.Name)
	}
	for i, p := range s.places {
		if p.has(site.File, site.Line) {
			raise(&p.isSeen)
		}
		c := candidate{name: site.File, distance: distance(p.file, site.File)}
		if p.line != anyLine {
			c.name, c.lines = placeName(site.File, site.Line), max(site.Line-p.line, p.line-site.Line)
		}
		if site.File != "" && site.File != record.OwnFile {
			s.nearest[len(s.fields)+i].offer(c)
		}
	}
}

// seeMembers leaves out arrays, whose numbers are no names to suggest.
func (s *survey) seeMembers(path string, outer record.Field) {
	if strings.HasPrefix(outer.Text, "{") && len(path) < 4*value.MaxNameBytes {
		format.EachMember(outer, func(member record.Field) bool {
			key := path + "." + member.Key
			s.seeKey(key)
			s.seeMembers(key, member)
			return true
		})
	}
}

func (s *survey) seeKey(key string) {
	if !isNew(s.knownKeys, key) {
		return
	}
	for i, t := range s.fields {
		if key == t.key {
			raise(&t.isSeen)
		}
		s.nearest[i].offer(candidate{name: key, distance: distance(t.key, key)})
	}
}

func isNew[T comparable](known map[T]bool, item T) bool {
	if known[item] {
		return false
	}
	if len(known) == mostKnown {
		clear(known)
	}
	known[item] = true
	return true
}

// distance is 0 only for the same name, and otherwise lowest for one that is likely to be meant.
func distance(asked, name string) int {
	const unlikely = 1 << 20
	if asked == name {
		return 0
	}
	asked, name = strings.ToLower(asked), strings.ToLower(name)
	edits := 1 + levenshtein.ComputeDistance(asked, name)
	if settings.Closest(asked, []string{name}) == "" {
		edits += unlikely
	}
	return edits
}

func (c *candidate) offer(other candidate) {
	if c.name == "" || cmp.Or(other.distance-c.distance, other.lines-c.lines, strings.Compare(other.name, c.name)) < 0 {
		*c = other
	}
}

// remarks names what no record has. It says nothing if there were no records.
func (s *survey) remarks(moreMayCome bool) (all []string) {
	add := func(lack string, nearest candidate) {
		if moreMayCome {
			lack += " so far"
		}
		if nearest.name != "" {
			lack += fmt.Sprintf(": the nearest is %q", nearest.name)
		}
		if s.sawRecords && !slices.Contains(all, lack) {
			all = append(all, lack)
		}
	}
	for i, t := range s.fields {
		if lead := s.textLead[i]; !t.isSeen.Load() && lead != "" {
			pattern := regexp.QuoteMeta(lead)
			if t.operator == "=" {
				pattern += regexp.QuoteMeta(t.wanted) + `\b`
			}
			all = append(all, fmt.Sprintf("no record has the field %q: it is only text in messages, so try --grep %s", t.key, settings.ShellWords([]string{pattern})))
		} else if !t.isSeen.Load() {
			add(fmt.Sprintf("no record has the field %q", t.key), s.nearest[i])
		}
	}
	for i, p := range s.places {
		if !p.isSeen.Load() {
			add(fmt.Sprintf("no record is from %q", p), s.nearest[len(s.fields)+i])
		}
	}
	return all
}
