package explain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// This file puts failures into words.

// fold makes one finding of the failures that have one cause.
func (r *Run) fold(failures []*failure) (findings []Finding) {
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
		r.describe(f, &findings[i], times[i])
	}
	return findings
}

func (r *Run) describe(f *failure, finding *Finding, times int) {
	who := Named(finding.Ranks)
	if finding.Ranks.Len() > 1 {
		who += fmt.Sprintf(" (first %d)", f.rank.number)
	} else if f.rank.host.name != "" {
		who += " on " + f.rank.host.name
	}
	if f.helper != "" {
		who = fmt.Sprintf("a helper (%s) of %s", f.helper, who)
	}
	headline, rest, _ := strings.Cut(f.message, "\n")
	if f.kind == erred && !strings.Contains(headline, f.code) {
		headline += ": " + f.code // the field error
	}
	switch where := at(f.File, f.Line); {
	case f.kind == crashed:
		finding.Summary = fmt.Sprintf("%s crashed%s: %s", who, where, headline)
	case f.kind == aborted:
		finding.Summary = fmt.Sprintf("%s called MPI_Abort%s %s", who, where, headline)
	case f.kind == exited && where != "":
		finding.Summary = fmt.Sprintf("%s called exit%s: %s", who, where, headline)
	case f.kind == killed || f.kind == exited:
		finding.Summary = fmt.Sprintf("%s: %s", who, headline)
	case f.rank.death == f:
		finding.Summary = fmt.Sprintf("%s had a fatal error%s: %s", who, where, headline)
	case times > finding.Ranks.Len():
		finding.Summary = fmt.Sprintf("%s had %d errors%s: %s", who, times, where, headline)
	default:
		finding.Summary = fmt.Sprintf("%s had an error%s: %s", who, where, headline)
	}
	r.addTruncation(f, finding)
	r.addFields(f, finding)
	if f.kind == killed {
		finding.Details = append(finding.Details, r.compareMemory(f)...)
	}
	addStack(f.frames, rest, finding)
	if f.rank.death != f {
		return
	}
	finding.witness = f.rank
	if c := f.rank.whereabouts(); c != nil && f.Call == "" {
		finding.Details = append(finding.Details, Detail{ranksOf(f.rank.number), f.rank.doing(), c.place()})
		if finding.File == "" || finding.File == record.OwnFile {
			finding.Place = c.place()
		}
	}
}

// addStack lists the program's own frames, and keeps what else follows the message's first line.
// A log that has no frames apart from the message gets those lines as they are.
func addStack(frames []record.Frame, rest string, finding *Finding) {
	for line := range strings.Lines(rest) {
		isFrame := len(frames) > 0 && !strings.HasPrefix(line, "Its ")
		if line = strings.TrimRight(line, "\n"); line != "" && !isFrame && len(finding.Details) < mostFrames {
			finding.Details = append(finding.Details, Detail{Text: line})
		}
	}
	shown := framesToShow(frames)
	for _, frame := range shown[:min(len(shown), mostFrames)] {
		finding.Details = append(finding.Details, Detail{Text: brief(frame), Place: placeOf(frame)})
	}
	if entry := entryInto(frames); entry != "" && finding.Kind == crashed && len(shown) < len(frames) {
		finding.Details = append(finding.Details, Detail{Text: "the signal came inside " + entry})
	}
}

// quietKeys say nothing that the summary does not, or only serve hpclog itself.
var quietKeys = []string{record.CallKey, record.ErrorKey, record.FatalKey, record.DetailKey, record.NthKey, record.SourceNthKey, record.SeqKey}

func (r *Run) addFields(f *failure, finding *Finding) {
	var pairs []byte
	for _, field := range f.fields {
		if finding.Fields == nil {
			finding.Fields = map[string]json.RawMessage{}
		}
		finding.Fields[field.Key] = format.AppendJSONValue(nil, field)
		switch {
		case f.Call != "" && field.Key == record.DetailKey:
			finding.detail = field.Text
		case field.Key == record.ErrorKey && field.Kind.IsText(), f.Call != "" && slices.Contains(quietKeys, field.Key):
		case f.call != nil && field.Key == record.CommKey:
			pairs = fmt.Appendf(pairs, "comm=%s ", r.communicator(field.Text))
		default:
			pairs = append(format.AppendValue(fmt.Appendf(pairs, "%s=", field.Key), field), ' ')
		}
	}
	const mostLines = 4
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(pairs))+"\n"+finding.detail, "\n"), func(line string) bool { return line == "" })
	for _, line := range lines[:min(len(lines), mostLines)] {
		finding.Details = append(finding.Details, Detail{Text: line})
	}
}

// aftermath describes the ranks that are not to blame: those left waiting by another's
// failure, or ended from outside. With healthy, nothing else is wrong with the job.
func (r *Run) aftermath(ranks []*rank, own []*failure, healthy bool) (findings []Finding) {
	blamed := map[*rank]bool{}
	for _, f := range own {
		blamed[f.rank] = true
	}
	var victims table
	var deaths []*failure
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
			deaths = append(deaths, k.death)
			dead.Add(k.number)
			victims.add(k.number, strings.TrimSuffix(cmp.Or(k.death.signal, "killed")+", "+text, ", no MPI call is logged"), place)
		case len(own) > 0 && k.open > 0 && c != nil && c.waits():
			victims.add(k.number, "still "+text, place)
		}
	}
	if len(victims.details) == 0 {
		return nil
	}
	slices.SortStableFunc(deaths, byTime)
	f := Finding{Kind: "consequence", Ranks: victims.ranks, Details: victims.details, innocent: true}
	switch {
	case len(own) > 0 && len(deaths) == 0:
		f.Summary, f.time = Named(f.Ranks)+" went on waiting", own[0].time
	case len(own) > 0:
		f.Summary, f.time = "the launcher then ended "+Named(dead), max(deaths[0].time, own[0].time)
	case len(ranks) == 1:
		return r.fold(deaths)
	default:
		f.Kind, f.time = killed, deaths[0].time
		how, asked := howEnded(deaths)
		if f.Summary = were(dead) + " ended from outside, " + how; !asked {
			f.Details = append(r.compareMemory(slices.MaxFunc(deaths, byResidence)), f.Details...)
		}
		if healthy && r.madeProgress(ranks) {
			f.Summary += ". The job was not hung: it was still making progress"
			if asked {
				f.Summary += " when it ran out of time"
			}
		}
	}
	return []Finding{f}
}

// howEnded takes the deaths of ranks that were ended from outside. With asked, memory had no part in it.
func howEnded(deaths []*failure) (how string, asked bool) {
	// Launchers follow the first death with SIGKILL so soon that the order of deaths says little.
	at := slices.IndexFunc(deaths, func(f *failure) bool { return f.signal != "SIGKILL" && f.signal != "" })
	switch {
	case at < 0:
		return fmt.Sprintf("as by a time limit, a cancel or the OOM killer; the first was rank %d", deaths[0].rank.number), false
	case !strings.HasPrefix(deaths[at].signal, "SIG"):
		return "with " + deaths[at].signal + ", as when their launcher has died", true
	}
	return "by " + deaths[at].signal + ", as at a time limit or a cancel", true
}

// madeProgress reports whether every rank's last MPI call was recent, by the job's own measure.
func (r *Run) madeProgress(ranks []*rank) bool {
	usual := max(2*r.longestCall, r.hangLimit/10, int64(longWait))
	return !slices.ContainsFunc(ranks, func(k *rank) bool {
		c := k.whereabouts()
		return c == nil || c.state != "" && (c.took > usual || c.hang)
	})
}
