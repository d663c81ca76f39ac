package judge

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// This file puts failures into words.

// mostFrames is how much of a backtrace a finding has.
const mostFrames = 6

// findingsOf makes one finding of the failures that have one cause. It returns the first failure of each as well.
func (in *inquiry) findingsOf(failures []*failure) (findings []Finding, first []*failure) {
	index, times := map[job.Cause]int{}, []int{}
	for _, f := range slices.SortedStableFunc(slices.Values(failures), byTime) {
		if _, known := index[f.Cause]; !known {
			index[f.Cause], first, times = len(findings), append(first, f), append(times, 0)
			findings = append(findings, Finding{Kind: f.Kind, Place: f.Place, time: f.Time})
		}
		findings[index[f.Cause]].Ranks.Add(f.rank.Number)
		findings[index[f.Cause]].contexts.add(f.rank.Number, f.context(), job.Place{})
		times[index[f.Cause]] += f.Times
	}
	shown := map[string]bool{}
	for i, f := range first {
		findings[i].Summary = f.summary(&findings[i], times[i])
		in.addFields(f, &findings[i])
		in.addBadLayout(f, &findings[i])
		if key := keyOf(f.frames); !shown[key] || key == "" {
			shown[key] = true
			f.addStack(&findings[i])
		}
	}
	return findings, first
}

func (f *failure) summary(finding *Finding, times int) string {
	who := Named(finding.Ranks)
	if finding.Ranks.Len() > 1 {
		who += fmt.Sprintf(" (first %d)", f.rank.Number)
	} else if f.rank.Host != "" {
		who += " on " + f.rank.Host
	}
	if f.process.Role == record.RoleLauncher {
		who = "the launcher on " + f.rank.Host
	}
	if f.helper != "" {
		who = fmt.Sprintf("a helper (%s) of %s", f.helper, who)
	}
	headline, _, _ := strings.Cut(f.Message, "\n")
	if f.Kind == job.Erred && f.Code != record.PeerFailed && !strings.Contains(headline, f.Code) {
		headline += ": " + f.Code
	} else if f.Kind == job.Exited && f.Code == "127" {
		headline += ", as when a program or a library is not found"
	}
	switch where := f.Where(); {
	case f.untimely != "":
		return fmt.Sprintf("%s called %s%s %s", who, f.Call, where, f.untimely)
	case f.IsException():
		return fmt.Sprintf("%s raised an exception%s: %s", who, where, buildPath.ReplaceAllString(strings.TrimPrefix(headline, "uncaught "), ""))
	case f.Kind == job.Crashed:
		return fmt.Sprintf("%s crashed%s: %s", who, where, headline)
	case f.Kind == job.Aborted:
		return fmt.Sprintf("%s called MPI_Abort%s %s", who, where, headline)
	case f.Kind == job.Exited && where != "" && f.origin == insideMPI:
		return fmt.Sprintf("%s exited inside MPI%s: %s", who, where, headline)
	case f.Kind == job.Exited && where != "":
		return fmt.Sprintf("%s called exit%s: %s", who, where, headline)
	case f.Kind == job.Killed || f.Kind == job.Exited:
		return fmt.Sprintf("%s: %s", who, headline)
	case f.rank.death == f:
		return fmt.Sprintf("%s had a fatal error%s: %s", who, where, headline)
	case times > finding.Ranks.Len():
		return fmt.Sprintf("%s had %d errors%s: %s", who, times, where, headline)
	default:
		return fmt.Sprintf("%s had an error%s: %s", who, where, headline)
	}
}

// addStack lists what follows the message's first line, and the program's own frames.
func (f *failure) addStack(finding *Finding) {
	_, rest, _ := strings.Cut(f.Message, "\n")
	for line := range strings.SplitSeq(rest, "\n") {
		if line != "" && len(finding.Details) < mostFrames {
			finding.Details = append(finding.Details, Detail{Text: line})
		}
	}
	shown := FramesToShow(f.frames)
	for _, frame := range shown[:min(len(shown), mostFrames)] {
		finding.Details = append(finding.Details, Detail{Text: Brief(frame), Place: placeOf(frame)})
	}
	if entry := entryInto(f.frames); entry != "" && f.Kind == job.Crashed && f.Signal != "" && len(shown) < len(f.frames) {
		finding.Details = append(finding.Details, Detail{Text: "the signal came inside " + entry})
	}
}

// quietKeys say nothing that the summary does not, or only serve hpclog itself.
var quietKeys = []string{record.CallKey, record.ErrorKey, record.FatalKey, record.DetailKey, record.NthKey, record.SourceNthKey, record.SeqKey}

func (in *inquiry) addFields(f *failure, finding *Finding) {
	var pairs []byte
	for _, field := range f.Fields {
		if finding.Fields == nil {
			finding.Fields = map[string]json.RawMessage{}
		}
		finding.Fields[field.Key] = format.AppendJSONValue(nil, field)
		switch {
		case f.Call != "" && field.Key == record.DetailKey:
			finding.detail = field.Text
		case field.Key == record.ErrorKey && field.Kind.IsText(), f.Call != "" && slices.Contains(quietKeys, field.Key):
		case f.MPICall != nil && field.Key == record.CommKey:
			pairs = fmt.Appendf(pairs, "comm=%s ", in.communicator(field.Text))
		default:
			pairs = append(format.AppendValue(fmt.Appendf(pairs, "%s=", field.Key), field), ' ')
		}
	}
	in.addTruncation(f, finding)
	const mostLines = 4
	lines := only(strings.Split(strings.TrimSpace(string(pairs))+"\n"+finding.detail, "\n"), func(line string) bool { return line != "" })
	if len(lines) > mostLines { // a stack of errors ends with its cause
		lines = append(lines[:mostLines-1], lines[len(lines)-1])
	}
	for _, line := range lines {
		finding.Details = append(finding.Details, Detail{Text: line})
	}
}

// addTruncation names the send that was too long for a receive that has failed.
func (in *inquiry) addTruncation(f *failure, finding *Finding) {
	if f.MPICall == nil || f.Code != "MPI_ERR_TRUNCATE" && f.Code != "MPI_ERR_IN_STATUS" {
		return
	}
	c, k, m := f.MPICall, f.rank, f.rank.TooLong
	consider := func(sender *rank, route job.Route, sent job.Half) {
		fits := int(route.Peer) == k.Number && route.Comm == c.Comm && matches(c.Peer, sender.Number) && matches(c.Tag, int(route.Tag))
		if fits && c.Nth >= 0 && c.SourceNth < 0 && sent.Bytes > c.Bytes && (m == nil || sent.Time < m.Sent.Time) {
			m = &job.Message{From: sender.Number, To: k.Number, Sent: sent, Received: job.Half{Form: &job.Form{Signature: c.Signature}}}
		}
	}
	for _, sender := range in.ranks {
		for route, sent := range in.unmatched(sender, job.Sending, func(peer *rank) bool { return peer == k }) {
			consider(sender, route, *sent)
		}
		for _, stuck := range sender.states {
			if stuck.Waits() && stuck.Sends() {
				consider(sender, job.Route{Comm: stuck.Comm, Peer: int32(stuck.Peer), Tag: int32(stuck.Tag)}, job.Half{Form: &job.Form{Signature: stuck.Signature}, Time: stuck.Time})
			}
		}
	}
	if m != nil {
		finding.Summary += fmt.Sprintf(": rank %d sent %s%s, and the receive has room for %s", m.From, dataOf(m.Sent.Signature), m.Sent.At.Where(), dataOf(m.Received.Signature))
		finding.Details = append(finding.Details, detailsOf(m)...)
	}
}
