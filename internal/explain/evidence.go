package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// Evidence is some lines about one rank.
type Evidence struct {
	// Kind is output, load, spans or records.
	Kind  string   `json:"kind"`
	Rank  int      `json:"rank"`
	Lines []string `json:"lines"`
	// Shared is set for output from a file that other ranks may have written too.
	Shared bool `json:"shared,omitempty"`
}

// Heading says what the lines are.
func (e Evidence) Heading() string {
	headings := map[string]string{
		"output": "Last output of rank %d", "load": "Library that rank %d could not load", "spans": "Open spans of rank %d", "records": "Last records of rank %d",
	}
	if e.Shared {
		return fmt.Sprintf("Last output in the file that rank %d shares with others", e.Rank)
	}
	return fmt.Sprintf(headings[e.Kind], e.Rank)
}

// evidence is what is kept of each rank, in case it gets the blame.
type evidence struct {
	stdout, stderr, records, loads latest
	spans                          []record.Event // outermost first
	sharesOutput                   bool
}

const (
	keptLines   = 10
	keptRecords = 3
	keptSpans   = 32
	keptBytes   = 4 << 10
)

// latest has the newest few events of some sort, and uses their memory again.
type latest struct {
	events []record.Event
	next   int
}

func (l *latest) add(e *record.Event, most int) {
	if len(l.events) < most {
		l.events = append(l.events, record.Event{})
	}
	if len(e.Values) > keptBytes {
		short := record.New(e.Site.Place, e.Level, value.Cut(e.Message(), lineBytes))
		short.Time, e = e.Time, &short
	}
	kept := &l.events[l.next]
	room := kept.Values[:0]
	*kept, l.next = *e, (l.next+1)%most
	kept.Values = append(room, e.Values...) //nolint:gocritic // room is the older event's
}

// all returns them oldest first.
func (l *latest) all() []record.Event {
	split := min(l.next, len(l.events))
	return slices.Concat(l.events[split:], l.events[:split])
}

// noise matches what runtimes print after the program's last words: backtraces, rules, and that MPI is ending.
var noise = regexp.MustCompile(`^(\s*$|#\d+ +0x|(\t|\\t)at |Error termination\. Backtrace|Backtrace for this error|Could not print backtrace|Program received signal SIG|` +
	`\[[\w.-]+:[\d :]+\] (\*\*\*|\[ *\d+\]|Signal|Failing at|Caught signal)|==== backtrace| *\d+ +(/\S+\(|0x0000)|={20}|-{20}|Abort\(\d+\) on node \d+|` +
	`MPI_ABORT was invoked|NOTE: invoking MPI_ABORT|You may or may not see output|exactly when Open MPI kills|with errorcode| +(Proc: \[\[|Errorcode: ))`)

func (v *evidence) see(e *record.Event, kind record.Kind) {
	switch {
	case kind == record.KindLoadFailed:
		v.loads.add(e, 1)
	case kind == record.KindOutput:
		v.sharesOutput = v.sharesOutput || e.Field(record.SharedKey).Number != 0
		if text := e.Values; noise.Match(text.Text()) {
			return
		} else if e.Site.Channel == record.StderrChannel {
			v.stderr.add(e, keptLines)
		} else {
			v.stdout.add(e, keptLines)
		}
	case e.Site.Channel == record.OwnChannel || e.Level >= record.Error: // errors are findings
	default:
		v.records.add(e, keptRecords)
		v.followSpans(e)
	}
}

func (v *evidence) followSpans(e *record.Event) {
	switch e.Field(record.SpanKey).Text {
	case "begin":
		v.spans = append(v.spans[max(len(v.spans)+1-keptSpans, 0):], e.Clone())
	case "end":
		// A goroutine may end a span on another thread.
		same, name := -1, e.Message()
		for i, open := range slices.Backward(v.spans) {
			if open.Message() == name && (same < 0 || open.Thread == e.Thread && v.spans[same].Thread != e.Thread) {
				same = i
			}
		}
		if same >= 0 {
			v.spans = slices.Delete(v.spans, same, same+1)
		}
	}
}

func eventsByTime(a, b record.Event) int { return cmp.Compare(a.Time, b.Time) }

// recently is how long before a failure another rank's words, or a failed load, are taken to belong to it.
const recently = int64(10 * time.Second)

// output gives each stream its share, since stdout may be flushed at exit, long after it was printed.
func (v *evidence) output() []record.Event {
	out, err := v.stdout.all(), v.stderr.all()
	lines := slices.Concat(out[max(len(out)-max(keptLines/2-len(err), 3), 0):], err)
	slices.SortStableFunc(lines, eventsByTime)
	return lines
}

func (k *rank) lastPrinted() (time int64) {
	if lines := k.evidence.output(); len(lines) > 0 {
		time = lines[len(lines)-1].Time
	}
	return time
}

// speaker returns the rank whose output best explains a finding. When ranks give up together, often one says why.
func (r *Run) speaker(f *Finding) *rank {
	best := f.witness
	if f.Kind != exited && f.Kind != aborted || r.correct(best, best.lastPrinted()) > f.time-recently && best.number == f.Ranks.First() {
		return best
	}
	for number := range f.Ranks.All {
		if k := r.ranks[number]; r.correct(k, k.lastPrinted()) > f.time-recently {
			return k
		}
	}
	if k := r.ranks[0]; k != nil && r.correct(k, k.lastPrinted()) > f.time-recently {
		return k
	}
	return best
}

// addEvidence serves the first findings that have a witness.
func (r *Run) addEvidence(findings []Finding) {
	const mostWitnesses = 2
	var heard []*rank
	for i := range findings {
		f := &findings[i]
		k := f.witness
		if k == nil || slices.Contains(heard, k) || len(heard) == mostWitnesses {
			continue
		}
		heard = append(heard, k)
		add := func(kind string, k *rank, events []record.Event, words func(*record.Event) string) {
			e := Evidence{Kind: kind, Rank: k.number, Shared: kind == "output" && k.evidence.sharesOutput}
			for i := range events {
				e.Lines = append(e.Lines, words(&events[i]))
			}
			if len(e.Lines) > 0 && !slices.ContainsFunc(findings[:i], func(earlier Finding) bool {
				return slices.ContainsFunc(earlier.Evidence, func(other Evidence) bool { return other.Kind == kind && other.Rank == e.Rank })
			}) {
				f.Evidence = append(f.Evidence, e)
			}
		}
		speaker := r.speaker(f)
		repeatsDetail := func(e record.Event) bool { return strings.Contains(f.detail, e.Message()) }
		output := slices.DeleteFunc(speaker.evidence.output(), repeatsDetail)
		add("output", speaker, output, (*record.Event).Message)
		r.quoteComplaint(f, speaker, output)
		add("load", k, slices.DeleteFunc(k.evidence.loads.all(), func(e record.Event) bool { return r.correct(k, e.Time) < f.time-recently }), describeLoad)
		add("spans", k, k.evidence.spans[max(len(k.evidence.spans)-mostFrames, 0):], func(e *record.Event) string {
			begun := e.WithFields(e.FieldsExcept(record.SpanKey))
			return fmt.Sprintf("%s%s, for %v", body(&begun), at(e.Site.File, e.Site.Line), record.RoundAge(time.Duration(k.last-e.Time)))
		})
		add("records", k, k.evidence.records.all(), func(e *record.Event) string {
			return fmt.Sprintf("[%s] %s%s", e.Site.Channel, body(e), at(e.Site.File, e.Site.Line))
		})
	}
}

var (
	complaint = regexp.MustCompile(`(?i)error|fatal|assert|what\(\)|exception|cannot|can't|could not|fail|abort|invalid|\bstop\b|no such|undefined symbol|not found`)
	// A solver's error is a number.
	measuredError = regexp.MustCompile(`(?i)error\w*\s*[=:]?\s*[-+]?\d+[.e]\S*`)
)

// quoteComplaint puts into the summary the last line of output that sounds like the reason why a rank gave up.
func (r *Run) quoteComplaint(f *Finding, speaker *rank, output []record.Event) {
	if !slices.Contains([]string{exited, aborted, crashed}, f.Kind) && f.Call != "MPI_Finalize" {
		return
	}
	for _, e := range slices.Backward(output) {
		if line := strings.TrimSpace(e.Message()); complaint.MatchString(measuredError.ReplaceAllString(line, "")) && r.correct(speaker, e.Time) > f.time-recently {
			who := "it"
			if speaker.evidence.sharesOutput {
				who = "a rank"
			} else if f.Ranks.Len() > 1 || !f.Ranks.Has(speaker.number) {
				who = fmt.Sprint("rank ", speaker.number)
			}
			f.Summary += fmt.Sprintf("; %s printed: %s", who, value.Cut(line, lineBytes/2))
			return
		}
	}
}

// body returns a record's message and fields.
func body(e *record.Event) string {
	return strings.NewReplacer("\n\t", " ", "\t", " ").Replace(strings.TrimSuffix(string(format.AppendBody(nil, e)), "\n"))
}

func describeLoad(e *record.Event) string {
	message := e.Message()
	if cause := e.Field(record.CauseKey).Text; !strings.Contains(message, cause) {
		return fmt.Sprintf("%s: %s", e.Field(record.LibraryKey).Text, cause)
	}
	return message
}
