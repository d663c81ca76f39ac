package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// The kinds of failure.
const (
	crashed = "crash"
	aborted = "abort"
	erred   = "error"
	exited  = "exit"
	killed  = "kill"
)

type failure struct {
	cause
	rank    *rank
	time    int64
	message string
	times   int
	// helper is the command of the process that failed, if that was a helper
	// (see isHelper) and the rank outlived it.
	helper string
	// alone is set if the signal hit the program but not its hpclog run; a launcher
	// signals both. undated is set if time cannot show which rank failed first.
	alone, undated bool
}

// cause is equal for the ranks that failed in the same way.
type cause struct {
	Place
	kind, channel, signal, code string
}

// endsJobs lists the signals with which launchers, batch systems and terminals end a job.
var endsJobs = []string{"SIGKILL", "SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGXCPU", "SIGPIPE"}

// maxErrorPlaces is how many different non-fatal errors are kept for each rank.
const maxErrorPlaces = 4

// seeFailure takes an error record or a crash report.
func (p *process) seeFailure(e *record.Event, kind record.Kind) {
	k, isReport := p.rank, kind == record.KindCrash
	text := func(key string) string { return strings.Clone(e.Field(key).Text) }
	f := &failure{rank: k, time: e.Time, undated: e.Field(record.RecoveredKey).Number != 0}
	f.cause = cause{Place{text(record.CallKey), e.Site.File, e.Site.Line}, erred, e.Site.Channel, text(record.SignalKey), text(record.ErrorKey)}
	fatal, message := e.Level == record.Fatal || e.Field(record.FatalKey).Number != 0, e.Message()
	status, whole := e.Field(record.StatusKey), e.Field(record.WholeTaskKey)
	switch {
	case !isReport && f.Call == "MPI_Abort":
		f.kind, fatal, message = aborted, true, fmt.Sprintf("with code %d", e.Field(record.CodeKey).Int())
	case !isReport:
		// Programs provoke these errors to test whether a file or a service
		// exists. An empty kind makes a note, not a finding.
		if !fatal && (f.code == "MPI_ERR_NO_SUCH_FILE" || f.code == "MPI_ERR_FILE_EXISTS" || f.code == "MPI_ERR_NAME") {
			f.kind = ""
		}
	case status.Key != "" && status.Int() == 0:
		return
	case status.Key != "":
		if f.kind, f.code = exited, fmt.Sprint(status.Int()); f.code == "127" {
			message += ", as when a program or a library is not found"
		}
	case slices.Contains(endsJobs, f.signal) || f.signal == "" && !fatal:
		f.kind, f.alone, f.Place = killed, whole.Key != "" && whole.Number == 0, Place{}
	default:
		f.kind = crashed
	}
	if isReport {
		_, message, _ = strings.Cut(message, ": ") // drop the prefix that names the rank and host
		fatal = true
	}
	if failed := text(record.FailedKey); failed != "" {
		headline, rest, _ := strings.Cut(message, "\n")
		message = fmt.Sprintf("%s (failed: %s)\n%s", headline, failed, rest)
	}
	f.message, f.times = message, 1+int(e.Field(record.HeldKey).Int())
	if kind == record.KindHeldBack {
		if f.times--; p.death != nil && p.death.cause == f.cause {
			return // this only counts further threads that failed the same assertion
		}
	}
	switch at := slices.IndexFunc(k.errors, func(other *failure) bool { return other.cause == f.cause }); {
	case fatal:
		p.death = cmp.Or(p.death, f)
	case at >= 0:
		k.errors[at].times += f.times
	case len(k.errors) < maxErrorPlaces:
		k.errors = append(k.errors, f)
	}
}

// deaths returns how the ranks ended, earliest first, and moves each failure to the common clock.
func (r *Run) deaths(ranks []*rank) (deaths []*failure) {
	for _, k := range ranks {
		k.settleDeath()
		for _, f := range k.errors {
			f.time = r.correct(k, f.time)
		}
		if k.death != nil {
			k.death.time = r.correct(k, k.death.time)
			deaths = append(deaths, k.death)
		}
	}
	slices.SortStableFunc(deaths, byTime)
	excuseOrphans(deaths)
	return deaths
}

// excuseOrphans handles a launcher that has died. MPI then makes all ranks exit at once with the same
// status, even inside a long wait. Such exits are relabelled as kills, so that no rank is blamed.
func excuseOrphans(deaths []*failure) {
	at := slices.IndexFunc(deaths, func(f *failure) bool {
		c := f.rank.whereabouts()
		return f.kind == exited && c != nil && c.waits() && c.took >= int64(longWait)
	})
	if at < 0 {
		return
	}
	alike := slices.DeleteFunc(slices.Clone(deaths), func(f *failure) bool { return f.kind != exited || f.code != deaths[at].code })
	if len(alike) > 1 && alike[len(alike)-1].time-alike[0].time < int64(longWait) {
		for _, f := range alike {
			f.kind, f.signal, f.undated = killed, "status "+f.code, true
		}
	}
}

func byTime(a, b *failure) int { return cmp.Compare(a.time, b.time) }

// clearLead is longer than a launcher takes to signal all ranks, so a death
// that much earlier than the rest is a separate event.
const clearLead = 300 * time.Millisecond

// ownDeaths returns the deaths that are causes, and leaves out the ranks that a launcher has ended.
func ownDeaths(deaths []*failure) (own []*failure) {
	for _, f := range deaths {
		// After another rank's death, alone proves little: a launcher may
		// signal a program just before its hpclog run.
		if f.kind != killed || f.alone && (len(own) == 0 || own[0].kind == killed && f.signal == own[0].signal) {
			own = append(own, f)
		}
	}
	if len(deaths) < 2 || deaths[0].kind != killed || deaths[0].alone || deaths[0].undated {
		return own
	}
	// A signal that hit both a program and its hpclog run is a cause too, if
	// it came well before the other deaths. SIGTERM and SIGINT are
	// exceptions: the other ranks may just have held out until SIGKILL.
	first := 1
	for first < len(deaths) && deaths[first].kind == killed && deaths[first].time-deaths[first-1].time < int64(clearLead) {
		first++
	}
	if first < len(deaths) && deaths[first].time-deaths[first-1].time >= int64(clearLead) && deaths[0].signal != "SIGTERM" && deaths[0].signal != "SIGINT" {
		return slices.Concat(deaths[:first], slices.DeleteFunc(own, func(f *failure) bool { return slices.Contains(deaths[:first], f) }))
	}
	return own
}

// fold makes one finding of the failures that have one cause.
func fold(failures []*failure) (findings []Finding) {
	index, first, times := map[cause]int{}, []*failure{}, []int{}
	for _, f := range slices.SortedStableFunc(slices.Values(failures), byTime) {
		if _, known := index[f.cause]; !known {
			index[f.cause], first, times = len(findings), append(first, f), append(times, 0)
			findings = append(findings, Finding{Kind: f.kind, Place: f.Place, time: f.time})
		}
		findings[index[f.cause]].Ranks.Add(f.rank.number)
		times[index[f.cause]] += f.times
	}
	for i, f := range first {
		f.describe(&findings[i], times[i])
	}
	return findings
}

func (f *failure) describe(finding *Finding, times int) {
	who := named(finding.Ranks)
	if finding.Ranks.Len() > 1 {
		who += fmt.Sprintf(" (first %d)", f.rank.number)
	} else if f.rank.host.name != "" {
		who += " on " + f.rank.host.name
	}
	if f.helper != "" {
		who = fmt.Sprintf("a helper (%s) of %s", f.helper, who)
	}
	headline, rest, _ := strings.Cut(f.message, "\n")
	switch where := at(f.File, f.Line); {
	case f.kind == crashed:
		finding.Summary = fmt.Sprintf("%s crashed%s: %s", who, where, headline)
	case f.kind == aborted:
		finding.Summary = fmt.Sprintf("%s called MPI_Abort%s %s", who, where, headline)
	case f.kind == killed || f.kind == exited:
		finding.Summary = fmt.Sprintf("%s: %s", who, headline)
	case f.rank.death == f:
		finding.Summary = fmt.Sprintf("%s had a fatal error%s: %s", who, where, headline)
	case times > finding.Ranks.Len():
		finding.Summary = fmt.Sprintf("%s had %d errors%s: %s", who, times, where, headline)
	default:
		finding.Summary = fmt.Sprintf("%s had an error%s: %s", who, where, headline)
	}
	const mostLines = 6
	for line := range strings.Lines(rest) {
		if line = strings.TrimRight(line, "\n"); line != "" && len(finding.Details) < mostLines {
			finding.Details = append(finding.Details, Detail{Text: line})
		}
	}
	if c := f.rank.whereabouts(); c != nil && f.rank.death == f && f.Call == "" {
		var self settings.Ranks
		self.Add(f.rank.number)
		finding.Details = append(finding.Details, Detail{self, f.rank.doing(), c.place()})
		if finding.File == "" || finding.File == record.OwnFile {
			finding.Place = c.place()
		}
	}
}

// whereabouts returns the call that a rank is in, or else its last.
func (k *rank) whereabouts() *call {
	if at := slices.IndexFunc(k.states, (*call).waits); at >= 0 {
		return k.states[at]
	}
	if len(k.states) > 0 {
		return k.states[0]
	}
	return k.lastCall
}

func (k *rank) doing() string {
	switch c := k.whereabouts(); {
	case c == nil:
		return "no MPI call is logged"
	case c.waits():
		return "in " + c.String()
	case c.state == record.Outside:
		return "outside MPI since " + c.String()
	default:
		return "last seen to finish " + c.String()
	}
}

// aftermath describes the ranks that are not to blame: those left waiting by
// another's failure, or ended from outside.
func aftermath(ranks []*rank, own []*failure) (findings []Finding) {
	blamed := map[*rank]bool{}
	for _, f := range own {
		blamed[f.rank] = true
	}
	var victims table
	var first *failure
	var dead settings.Ranks
	for _, k := range ranks {
		c := k.whereabouts()
		text, place := k.doing(), Place{}
		if c != nil {
			place = c.place()
		}
		switch {
		case blamed[k]:
		case k.death != nil:
			if first == nil || k.death.time < first.time {
				first = k.death
			}
			dead.Add(k.number)
			victims.add(k.number, strings.TrimSuffix(cmp.Or(k.death.signal, "killed")+", "+text, ", no MPI call is logged"), place)
		case len(own) > 0 && k.open > 0 && c != nil && c.waits():
			victims.add(k.number, "still "+text, place)
		}
	}
	if len(victims.details) == 0 {
		return nil
	}
	f := Finding{Kind: "consequence", Ranks: victims.ranks, Details: victims.details}
	switch {
	case len(own) > 0 && first == nil:
		f.Summary, f.time = named(f.Ranks)+" went on waiting", own[0].time
	case len(own) > 0:
		f.Summary, f.time = "the launcher then ended "+named(dead), max(first.time, own[0].time)
	case len(ranks) == 1:
		return fold([]*failure{first})
	default:
		f.Kind, f.time = killed, first.time
		f.Summary = fmt.Sprintf("%s ended from outside, as by a time limit, a cancel or the OOM killer; the first was rank %d", were(dead), first.rank.number)
	}
	return []Finding{f}
}
