package present

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// UseRemarks has a line for time, and one for memory and bytes if those are known.
func UseRemarks(v *judge.Verdict) []string {
	u, h := &v.Use, v.Heading
	text := fmt.Sprint("Use: ", record.RoundAge(u.Time))
	if u.Ranks > 0 {
		text += fmt.Sprintf("; CPU %.0f%% of %s %s", 100*u.CPUShare(), humanize.FtoaWithDigits(u.Cores, 2), map[bool]string{true: "core", false: "cores"}[u.Cores == 1])
	}
	if u.InMPI != nil {
		text += fmt.Sprintf("; %.0f%% in %s", 100**u.InMPI, judge.CallsOf(u.Library))
	}
	if u.Ranks == 0 {
		return []string{text + "."}
	} else if u.Ranks < h.Size {
		text += "; only " + english.Plural(u.Ranks, "rank is", "ranks are") + " counted"
	}
	if u.PeakBytes == 0 { // the ranks were killed before a look
		return []string{text + "."}
	}
	memory := "Memory: up to " + size(u.PeakBytes)
	if u.LimitBytes > 0 {
		memory += " of " + size(u.LimitBytes)
	}
	if h.Hosts > 1 {
		memory += " on a node"
	}
	if u.Ranks > 1 {
		memory += fmt.Sprintf(", most in rank %d (%s)", u.PeakRank, size(u.RankPeakBytes))
	}
	return []string{text + ".", fmt.Sprintf("%s. Read %s, wrote %s.", memory, size(u.ReadBytes), size(u.WrittenBytes))}
}

// setupText does not cut its lines.
func setupText(v *judge.Verdict) string {
	s, deadline := &v.Setup, ""
	if !s.Deadline.IsZero() {
		deadline = s.Deadline.Format(time.RFC3339)
	}
	var out strings.Builder
	for _, row := range [][2]string{
		{"Command", v.Command}, {"Folder", s.Folder}, {"Hosts", strings.Join(s.Hosts, " ")}, {"CPU", strings.Join(s.CPUModels, "; ")}, {"Limits", s.Limits},
		{"Modules", strings.Join(s.Modules, " ")}, {"MPI", s.MPI}, {"Time limit", deadline}, {"Variables", strings.Join(s.Variables, " ")},
	} {
		fmt.Fprintf(&out, "%-12s%s\n", row[0]+":", format.OneLine(cmp.Or(row[1], "none seen")))
	}
	return out.String()
}
