package explain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// Verdict is about one run. Its JSON is what hpclog why --format json prints.
type Verdict struct {
	Run  int `json:"run"` // from 1
	Runs int `json:"runs"`
	Summary
	// Findings has causes before consequences.
	Findings []Finding `json:"findings"`
	// Stacks has the threads of the ranks that were waiting or stuck at the end, the odd ones first.
	Stacks []Stack `json:"stacks,omitempty"`
	Clocks []Clock `json:"clocks"`
	// Notes are remarks that are not faults. Limits say what the logs could not show.
	Notes  []string `json:"notes"`
	Limits []string `json:"limits"`
	// Doubts are the reasons why a verdict without findings would not mean that all went well.
	Doubts []string `json:"-"`
	// Access is who may read the logs.
	Access sys.Access `json:"-"`
}

func (v *Verdict) doubt(format string, arguments ...any) {
	v.Doubts = append(v.Doubts, fmt.Sprintf(format, arguments...))
}

// Summary identifies a run for the user.
type Summary struct {
	Command string    `json:"command"`
	Job     string    `json:"job"`
	Size    int       `json:"size"`
	Hosts   int       `json:"hosts"`
	Began   time.Time `json:"began"`
	Last    time.Time `json:"last"`
}

// Finding is one fault, with the ranks that are to blame for it.
type Finding struct {
	Kind    string         `json:"kind"`
	Summary string         `json:"summary"`
	Ranks   settings.Ranks `json:"ranks"`
	Place
	Time time.Time `json:"time"`
	// Fields are those of an error's record.
	Fields  map[string]json.RawMessage `json:"fields,omitempty"`
	Details []Detail                   `json:"details,omitempty"`
	// Evidence is what the blamed rank printed, logged and was doing.
	Evidence []Evidence `json:"evidence,omitempty"`

	time int64
	// witness is the rank whose last records may explain the finding, or nil.
	witness *rank
	detail  string // MPI's own words for an error
	// innocent is set if Ranks are those that suffered.
	innocent bool
}

// Blamed returns the ranks that are at fault, which may be none, and the one to look at first.
func (f *Finding) Blamed() (ranks settings.Ranks, first int) {
	switch {
	case f.innocent || f.Ranks.Len() == 0:
		return ranks, -1
	case f.witness != nil:
		return f.Ranks, f.witness.number
	}
	return f.Ranks, f.Ranks.First()
}

// Place is a call in the program, as far as it is known.
type Place struct {
	Call string `json:"call,omitempty"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Detail is the ranks in one state, or a line of a backtrace.
type Detail struct {
	Ranks settings.Ranks `json:"ranks,omitzero"`
	Text  string         `json:"text"`
	Place
}

// Clock is a correction: the host's clock is ahead by Offset, give or take Error.
type Clock struct {
	Host   string        `json:"host"`
	Base   string        `json:"base"`
	Offset time.Duration `json:"offset_ns"`
	Error  time.Duration `json:"error_ns"`
}

// table groups the ranks that have the same text into one Detail.
type table struct {
	details []Detail
	index   map[string]int
	ranks   settings.Ranks
}

func (t *table) add(rank int, text string, place Place) int {
	at, known := t.index[text]
	if !known {
		if t.index == nil {
			t.index = map[string]int{}
		}
		at, t.index[text], t.details = len(t.details), len(t.details), append(t.details, Detail{Text: text, Place: place})
	}
	t.details[at].Ranks.Add(rank)
	t.ranks.Add(rank)
	return at
}

func ranksOf(numbers ...int) (set settings.Ranks) {
	for _, number := range numbers {
		set.Add(number)
	}
	return set
}

// Named returns words such as "ranks 0-3,7".
func Named(ranks settings.Ranks) string {
	return english.PluralWord(ranks.Len(), "rank", "") + " " + ranks.Brief()
}

func were(ranks settings.Ranks) string {
	return Named(ranks) + english.PluralWord(ranks.Len(), " was", " were")
}

// Summary describes the run.
func (r *Run) Summary() Summary {
	return Summary{r.command, r.job, max(r.size, len(r.ranks)), len(r.hosts), time.Unix(0, r.began).UTC(), time.Unix(0, r.last).UTC()}
}

// Verdict judges the run. Call it once, after the last record.
func (r *Run) Verdict() *Verdict {
	ranks := slices.SortedFunc(maps.Values(r.ranks), func(a, b *rank) int { return a.number - b.number })
	r.collectives.closeAll(&r.clocks)
	r.clocks.settle(ranks[0].host)
	v := &Verdict{Summary: r.Summary(), Findings: []Finding{}, Clocks: []Clock{}, Notes: []string{}, Limits: []string{}}

	for _, k := range ranks {
		k.settleStates()
	}
	deaths, until := r.deaths(ranks), int64(math.MaxInt64)
	if len(deaths) > 0 {
		until = deaths[0].time
	}
	own := ownDeaths(deaths)
	var errors []*failure
	for _, k := range ranks {
		errors = append(errors, k.errors...)
	}
	mismatches := slices.Concat(r.mismatches(), r.typeMismatches())
	frees, leaks := r.memoryFindings()
	causes := slices.Concat(mismatches, frees, r.fold(slices.Concat(errors, own)))
	causes = slices.DeleteFunc(causes, func(f Finding) bool {
		if f.Kind == "" {
			v.Notes = append(v.Notes, f.Summary)
		}
		return f.Kind == ""
	})
	slices.SortStableFunc(causes, func(a, b Finding) int { return cmp.Compare(a.time, b.time) })

	// A wait that is not a deadlock is a finding only if no death or mismatch
	// explains it, and it is a hang.
	w := r.newWaits(ranks, until)
	explained := len(own) > 0 || len(r.collectives.first) > 0
	stalls := w.findings(!explained && w.isHang(len(deaths) > 0))
	for _, f := range stalls {
		// A stall has the time of its first wait, but may follow from
		// anything before the first death, so list it after those causes.
		at := slices.IndexFunc(causes, func(c Finding) bool { return c.time >= min(until, r.last) })
		if at < 0 {
			at = len(causes)
		}
		causes = slices.Insert(causes, at, f)
	}
	if len(stalls) == 0 && !explained {
		v.Notes = append(v.Notes, w.notes()...)
	}
	v.Notes = slices.Concat(v.Notes, unjudgedWaits(ranks), r.stragglers(ranks))
	after := r.aftermath(ranks, own, len(stalls) == 0 && !explained)
	if len(after) > 0 && len(stalls) > 0 {
		after[0].Details = nil // the details would repeat where each rank waited
	}
	v.Findings = slices.Concat(causes, after, r.leftovers(), leaks)
	r.addEvidence(v.Findings)
	allHaveStacks := !slices.ContainsFunc(ranks, func(k *rank) bool { return k.stacks() == nil })
	if len(own) == 0 && (len(stalls) > 0 || len(w.nodes) > 0 && allHaveStacks) {
		v.Stacks = mergeStacksOf(ranks)
	}
	if v.Findings == nil {
		v.Findings = []Finding{}
	}
	for i := range v.Findings {
		v.Findings[i].Time = time.Unix(0, v.Findings[i].time).UTC()
	}
	if r.passed > 0 {
		v.Notes = append(v.Notes, english.Plural(r.passed, "call", "")+" outlasted HPCLOG_HANG and then returned")
	}
	if slices.ContainsFunc(ranks[0].processes, func(p *process) bool { return p.readerLeft }) {
		v.Notes = append(v.Notes, "SIGPIPE ended the program: nobody read its output any more, as after | head")
	}
	if r.apart {
		v.Notes = append(v.Notes, "every process was rank 0 of 1 in MPI, so each did the whole work alone. That happens when the launcher is from another MPI than the program")
	}
	r.addClocks(v, ranks[0].host)
	r.addLimits(v, ranks, len(deaths) > 0)
	return v
}

func (r *Run) addClocks(v *Verdict, base *host) {
	var unknown []string
	for _, name := range slices.Sorted(maps.Keys(r.hosts)) {
		if b, known := r.clocks.offsets[r.hosts[name]]; !known {
			unknown = append(unknown, name)
		} else if b.estimate() != 0 {
			v.Clocks = append(v.Clocks, Clock{name, base.name, time.Duration(b.estimate()), time.Duration(b.high-b.low) / 2})
		}
	}
	if len(unknown) > 0 && len(v.Findings) > 0 {
		v.Limits = append(v.Limits, fmt.Sprintf("no logged collective ties the clock of %s to that of %s, so the order of events may be wrong", few(unknown), base.name))
	}
}

func few(names []string) string {
	const most = 4
	if len(names) > most {
		names = append(slices.Clone(names[:most-1]), fmt.Sprintf("%d more", len(names)-most+1))
	}
	return english.WordSeries(names, "and")
}

func (r *Run) addLimits(v *Verdict, ranks []*rank, hasDeaths bool) {
	var logged, unended, unseen, lossy, untraced settings.Ranks
	silent, lost, hasState := map[string]bool{}, 0, false
	for _, k := range ranks {
		logged.Add(k.number)
		if k.open > 0 && k.death == nil && !r.captured {
			unended.Add(k.number)
			silent[k.host.name], hasState = true, hasState || len(k.states) > 0
		}
		if k.death == nil && slices.ContainsFunc(k.processes, func(p *process) bool { return p.unseen }) {
			unseen.Add(k.number)
		}
		if lost += k.lost; k.lost > 0 {
			lossy.Add(k.number)
		}
		if !k.usesMPI {
			untraced.Add(k.number)
		}
	}
	missing := logged.AbsentBelow(r.size)
	add := func(holds bool, format string, arguments ...any) {
		if holds {
			v.Limits = append(v.Limits, fmt.Sprintf(format, arguments...))
		}
	}
	if missing.Len() > 0 {
		v.doubt("there is no log of %s", Named(missing))
	}
	if unended.Len() > 0 {
		v.doubt("%s had not ended", Named(unended))
	}
	if unseen.Len() > 0 {
		v.doubt("the exit status of %s is not known", Named(unseen))
	}
	if lost > 0 {
		v.doubt("%s lost records", Named(lossy))
	}
	if untraced.Len() > 0 && untraced.Len() < len(ranks) {
		v.doubt("the MPI calls of %s are not logged", Named(untraced))
	}
	if r.captured {
		v.doubt("these logs do not say whether the job has ended")
	}
	hosts := few(slices.Sorted(maps.Keys(silent)))
	add(missing.Len() > 0, "there is no log of %s, where the cause may lie", Named(missing))
	add(unended.Len() > 0 && hasDeaths, "the logs of %s on %s have no end: they still run, or their node or drain was lost (try hpclog recover there)", Named(unended), hosts)
	add(unended.Len() > 0 && !hasDeaths, "%s on %s had not ended at the last record", Named(unended), hosts)
	add(unended.Len() > 0 && !hasDeaths && !hasState && r.size > 1, "to see where ranks wait, run hpclog dump --all on each node, or start with --hang")
	add(unseen.Len() > 0, "the exit status of %s is not known, since hpclog run was killed first", Named(unseen))
	add(lost > 0, "%s lost %s", Named(lossy), english.Plural(lost, "record", ""))
	add(untraced.Len() > 0 && r.size > 1, "no MPI call of %s is logged: --trace mpi writes every call; --record mpi and --hang write them only at a failure", Named(untraced))
	add(r.collectives.partly > 0 && untraced.Len()+missing.Len() == 0, "%d collectives were compared on some of their ranks only", r.collectives.partly)
	add(r.captured, "these records are from a stream, which does not say which ranks ended, or on which host")
}

// Capital returns text with its first letter in upper case.
func Capital(text string) string {
	return strings.ToUpper(text[:min(len(text), 1)]) + text[min(len(text), 1):]
}
