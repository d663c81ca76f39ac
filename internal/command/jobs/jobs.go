package jobs

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/site"
)

// Options are the flags as the user typed them.
type Options struct {
	Since, Until, CountBy, Format string
	Users, Outcomes               []string
}

// The choices of the flags.
var (
	Outcomes = []string{string(judge.Succeeded), string(judge.Failed), string(judge.Hung), string(judge.Stopped), string(judge.Running), string(judge.Unknown)}
	Groups   = []string{"cause", "node", "user", "outcome"}
	Formats  = []string{"text", "json", "csv"}
)

// View is checked Options.
type View struct {
	since, until    time.Time
	users           []int
	outcomes        []string
	countBy, format string
}

// Check returns an error for each flag that is wrong.
func (o *Options) Check() (*View, error) {
	var problems error
	choice := func(flag, text string, choices []string) string {
		if text = settings.Lower(settings.Clean(text)); text != "" && !slices.Contains(choices, text) {
			problems = errors.Join(problems, fmt.Errorf("--%s: %q is none of %s", flag, text, strings.Join(choices, ", ")))
		}
		return text
	}
	moment := func(flag, text string, otherwise time.Time) time.Time {
		if text == "" {
			return otherwise
		}
		nanos, err := settings.ParseTime(text, time.Now())
		if err != nil {
			problems = errors.Join(problems, fmt.Errorf("--%s: %w", flag, err))
		}
		return time.Unix(0, nanos)
	}
	v := &View{since: moment("since", o.Since, time.Time{}), until: moment("until", o.Until, time.Now().AddDate(100, 0, 0))}
	v.countBy, v.format = choice("count-by", o.CountBy, Groups), choice("format", o.Format, Formats)
	for _, outcome := range o.Outcomes {
		v.outcomes = append(v.outcomes, choice("outcome", outcome, Outcomes))
	}
	for _, user := range o.Users {
		id, err := strconv.Atoi(strings.TrimSpace(user))
		if err != nil {
			known := slices.Collect(maps.Keys(lookUpUsers([]string{strings.TrimSpace(user)})))
			if len(known) == 0 {
				problems = errors.Join(problems, fmt.Errorf("--user: there is no user %q", user))
				continue
			}
			id = known[0]
		}
		v.users = append(v.users, id)
	}
	return v, problems
}

// lookUpUsers takes names or ids. It asks getent, since Go without cgo does not know the users in LDAP.
func lookUpUsers(keys []string) map[int]string {
	names := map[int]string{}
	if len(keys) == 0 {
		return names
	}
	out, _ := exec.Command("getent", append([]string{"passwd", "--"}, keys...)...).Output() // it fails if one is not known
	for line := range strings.Lines(string(out)) {
		if parts := strings.Split(line, ":"); len(parts) > 2 {
			id, _ := strconv.Atoi(parts[2])
			names[id] = parts[0]
		}
	}
	return names
}

// Print writes the jobs that the view takes, or their counts.
func (v *View) Print(out io.Writer, all []site.Listed) error {
	all = slices.DeleteFunc(all, func(j site.Listed) bool {
		return j.Ended.Before(v.since) || !j.Began.Before(v.until) ||
			len(v.users) > 0 && !slices.Contains(v.users, j.User) || len(v.outcomes) > 0 && !slices.Contains(v.outcomes, string(j.Outcome))
	})
	ids := map[string]bool{}
	for i := range all {
		ids[strconv.Itoa(all[i].User)] = true
	}
	names := lookUpUsers(slices.Collect(maps.Keys(ids)))
	userOf := func(j *site.Listed) string { return cmp.Or(names[j.User], strconv.Itoa(j.User)) }
	t := list
	if v.countBy != "" {
		t = v.count
	}
	write := map[string]func(*table, io.Writer) error{"json": (*table).writeJSON, "csv": (*table).writeCSV, "text": (*table).writeText}[cmp.Or(v.format, "text")]
	buffer := bufio.NewWriter(out)
	return cmp.Or(write(t(all, userOf), buffer), buffer.Flush())
}

func efficiency(j *site.Job) any {
	if part, known := j.Efficiency(); known {
		return share(rounded(part))
	}
	return nil
}

func list(all []site.Listed, userOf func(*site.Listed) string) *table {
	t := &table{
		columns: strings.Fields("id user began ended outcome cause nodes ranks node_hours efficiency suspect_nodes command summary folder"),
		inText:  []int{0, 1, 2, 4, 5, 6, 8, 9, 11},
	}
	for i := range all {
		j := &all[i]
		t.rows = append(t.rows, []any{
			j.Name(), userOf(j), j.Began, j.Ended, j.Outcome, j.Cause, len(j.Nodes), j.Ranks, rounded(j.NodeHours()), efficiency(&j.Job),
			append([]string{}, j.Suspects...), j.Command, j.Summary, j.Folder,
		})
	}
	return t
}

// group sums up jobs. Those that failed, hung or were stopped count as lost.
type group struct {
	name                  string
	jobs, lost, suspected int
	hours, lostHours      float64
	use                   site.Job
}

func (v *View) count(all []site.Listed, userOf func(*site.Listed) string) *table {
	groups := map[string]*group{}
	for i := range all {
		j := &all[i]
		names, hours := j.Nodes, j.NodeHours()/float64(max(len(j.Nodes), 1))
		if v.countBy != "node" {
			name := map[string]string{"cause": cmp.Or(j.Cause, "none"), "user": userOf(j), "outcome": string(j.Outcome)}[v.countBy]
			names, hours = []string{name}, j.NodeHours()
		}
		for _, name := range names {
			if groups[name] == nil {
				groups[name] = &group{name: name}
			}
			g := groups[name]
			g.jobs, g.hours = g.jobs+1, g.hours+hours
			g.use.CPUSeconds, g.use.CoreSeconds = g.use.CPUSeconds+j.CPUSeconds, g.use.CoreSeconds+j.CoreSeconds
			if j.Outcome.IsWorseThan(judge.Unknown) {
				g.lost, g.lostHours = g.lost+1, g.lostHours+hours
			}
			if v.countBy == "node" && slices.Contains(j.Suspects, name) {
				g.suspected++
			}
		}
	}
	t := &table{columns: []string{v.countBy, "jobs", "lost", "node_hours", "lost_hours", "efficiency"}, inText: []int{0, 1, 2, 3, 4, 5}}
	if v.countBy == "node" {
		t.columns[5] = "suspected"
	}
	for _, g := range slices.SortedFunc(maps.Values(groups), func(a, b *group) int {
		return cmp.Or(b.suspected-a.suspected, cmp.Compare(b.lostHours, a.lostHours), cmp.Compare(b.hours, a.hours), strings.Compare(a.name, b.name))
	}) {
		last := efficiency(&g.use)
		if v.countBy == "node" {
			last = g.suspected
		}
		t.rows = append(t.rows, []any{g.name, g.jobs, g.lost, rounded(g.hours), rounded(g.lostHours), last})
	}
	return t
}
