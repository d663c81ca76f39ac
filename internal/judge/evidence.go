package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	patterns "github.com/hpclog/hpclog/internal/cause"
	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record/value"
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

// recently is how long before a failure another rank's words, or a failed load, are taken to belong to it.
const recently = int64(10 * time.Second)

// newest returns the last lines of some sort from all processes of a rank.
func newest(k *job.Rank, most int, of func(*job.Process) []job.Line) (lines []job.Line) {
	for _, p := range k.Processes {
		lines = append(lines, of(p)...)
	}
	return job.Newest(lines, most)
}

// outputOf gives each stream its share, since stdout may be flushed at exit, long after it was printed.
func outputOf(k *job.Rank) []job.Line {
	const leastStdout = 3
	stderr := newest(k, job.KeptLines, func(p *job.Process) []job.Line { return p.Stderr })
	stderr = slices.DeleteFunc(stderr, func(line job.Line) bool { return isAnothers(line, k) })
	stdout := newest(k, max(job.KeptLines/2-len(stderr), leastStdout), func(p *job.Process) []job.Line { return p.Stdout })
	return job.Newest(append(stdout, stderr...), 2*job.KeptLines)
}

func evidenceOf(kind string, k *job.Rank, lines []job.Line) Evidence {
	e := Evidence{Kind: kind, Rank: k.Number, Shared: kind == "output" && slices.ContainsFunc(k.Processes, func(p *job.Process) bool { return p.SharesOutput })}
	for _, line := range lines {
		e.Lines = append(e.Lines, line.Text)
	}
	return e
}

// LastOutput returns the last lines that a rank printed, without what runtimes add to them.
func LastOutput(k *job.Rank) Evidence { return evidenceOf("output", k, outputOf(k)) }

// speaker returns the rank whose output best explains a finding. When ranks give up together, often one says why.
func (in *inquiry) speaker(f *Finding) *rank {
	justPrinted := func(k *rank) bool {
		lines := outputOf(k.Rank)
		return len(lines) > 0 && k.Correct(lines[len(lines)-1].Time) > f.time-recently
	}
	if f.Kind != job.Exited && f.Kind != job.Aborted && f.weight != consequence || f.Ranks.Len() == 1 && justPrinted(f.witness) {
		return f.witness
	}
	const mostSearched = 1 << 10
	var speakers []*rank
	for number := range f.Ranks.All {
		if k := in.rank(number); len(speakers) < mostSearched && justPrinted(k) {
			speakers = append(speakers, k)
		}
	}
	if k := in.rank(0); k != nil && justPrinted(k) {
		speakers = append(speakers, k)
	}
	complains := slices.IndexFunc(speakers, func(k *rank) bool { return complaintIn(k, outputOf(k.Rank), f) != "" })
	return append(speakers, f.witness)[max(complains, 0)]
}

// addEvidence serves the first findings that have a witness. No lines are shown twice.
func (in *inquiry) addEvidence() {
	const mostWitnesses = 2
	var heard, quoted []*rank
	shown := map[string]bool{}
	for i := range in.Findings {
		f := &in.Findings[i]
		k := f.witness
		if k == nil || slices.Contains(heard, k) || len(heard) == mostWitnesses {
			continue
		}
		heard = append(heard, k)
		add := func(kind string, k *rank, lines []job.Line) {
			e := evidenceOf(kind, k.Rank, lines)
			if text := strings.Join(e.Lines, "\n"); text != "" && !shown[text] {
				shown[text], f.Evidence = true, append(f.Evidence, e)
			}
		}
		speaker, known := in.speaker(f), in.causeOf(f)
		if known != nil {
			speaker = known.rank
		}
		output := slices.DeleteFunc(outputOf(speaker.Rank), func(line job.Line) bool { return strings.Contains(f.detail, line.Text) })
		if !slices.Contains(quoted, speaker) {
			add("output", speaker, output)
		}
		quoted = append(quoted, speaker)
		in.quote(f, speaker, known, output)
		if f.weight == consequence {
			continue
		}
		loads := newest(k.Rank, 1, func(p *job.Process) []job.Line { return p.FailedLoads })
		add("load", k, only(loads, func(line job.Line) bool { return k.Correct(line.Time) >= f.time-recently }))
		add("spans", k, newest(k.Rank, mostFrames, openSpans))
		add("records", k, newest(k.Rank, job.KeptRecords, func(p *job.Process) []job.Line { return p.Records }))
	}
}

// openSpans leaves out those whose end may be among the records that are missing.
func openSpans(p *job.Process) (lines []job.Line) {
	for _, s := range p.Spans {
		if s.Time >= p.LastGap {
			lines = append(lines, job.Line{Time: s.Time, Text: fmt.Sprintf("%s, for %v", s.Text, age(p.Last-s.Time))})
		}
	}
	return lines
}

// complaintIn returns the last line of output that sounds like the reason why a rank gave up, or "".
func complaintIn(k *rank, output []job.Line, f *Finding) string {
	for _, line := range slices.Backward(output) {
		if k.Correct(line.Time) > f.time-recently && patterns.IsComplaint(line.Text) {
			return strings.TrimSpace(line.Text)
		}
	}
	return ""
}

// causeOf returns the most telling line that the finding's ranks have printed at about its time, or nil. Many codes leave that to rank 0.
func (in *inquiry) causeOf(f *Finding) (best *printed) {
	consider := func(k *rank) {
		for _, c := range k.causesSince(f.time - recently) {
			if c.Section != patterns.TimeLimit && (best == nil || c.Pattern < best.Pattern) {
				best = &c
			}
		}
	}
	consider(f.witness)
	for number := range f.Ranks.All {
		if k := in.rank(number); k != nil && best == nil {
			consider(k)
		}
	}
	if k := in.rank(0); k != nil && best == nil && (f.Kind == job.Exited || f.Kind == job.Aborted) {
		consider(k)
	}
	return best
}

// quote adds to the summary why the rank has said that it gives up. A known cause counts for any finding, a mere complaint only for some.
func (in *inquiry) quote(f *Finding, speaker *rank, known *printed, output []job.Line) {
	line, gaveUp := "", slices.Contains([]string{job.Exited, job.Aborted, job.Crashed}, f.Kind) || f.Call == "MPI_Finalize"
	if known != nil && (f.weight != consequence || known.Section == patterns.Error) {
		line = known.Text
	} else if gaveUp || f.weight == consequence && in.Outcome == Unknown {
		line = complaintIn(speaker, output, f)
	}
	death := f.witness.death
	if line == "" || in.found(func(other Finding) bool { return other.Printed == line }) || death != nil && (death.untimely != "" || f.Kind == job.Crashed && death.IsException()) {
		return
	}
	who := "it"
	if LastOutput(speaker.Rank).Shared || known != nil && known.Shared {
		who = "a rank"
	} else if f.Ranks.Len() > 1 || !f.Ranks.Has(speaker.Number) {
		who = fmt.Sprint("rank ", speaker.Number)
	}
	f.Printed = line
	f.Summary += fmt.Sprintf("; %s printed: %s", who, value.Cut(line, quotedBytes))
	// The program may have handled that, and given up for a reason in its own words.
	last := strings.Join(strings.Fields(complaintIn(speaker, output[max(len(output)-1, 0):], f)), " ")
	if strings.HasPrefix(strings.ToLower(last), "error") && !strings.Contains(line, strings.TrimSuffix(last, ":")) {
		f.Summary += "; then: " + value.Cut(last, quotedBytes/2)
	}
}
