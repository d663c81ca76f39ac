package site

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/site/folders"
)

// Found is a job in a user's folder.
type Found struct {
	Folder string
	// Run is its number among Runs. Changed is when it last began or ended a launch.
	Run, Runs int
	Changed   time.Time
	// Part is what --run has named within the job, or "".
	Part string
	// ByID is set if --run has named the job, and not its place.
	ByID bool
}

// Find returns the job that --run names, or nil. Of an array's tasks, it takes the one that has fared worst.
func Find(ctx context.Context, user, run string) *Found {
	paths, _ := folders.Jobs(user)
	all := make([]Found, len(paths))
	for i, path := range paths {
		all[i] = Found{Folder: path, Runs: len(paths), Changed: modified(path)}
	}
	slices.SortStableFunc(all, func(a, b Found) int { return a.Changed.Compare(b.Changed) })
	for i := range all {
		all[i].Run = i + 1
	}
	place, err := strconv.Atoi(cmp.Or(run, "-1"))
	if err == nil && place < 0 && -place <= len(all) {
		return &all[len(all)+place]
	}
	// An id comes before a place, since the verdict in a job's output gives that.
	jobs, _ := readAll(ctx, paths)
	name, _, _ := strings.Cut(strings.Replace(run, "#", ".", 1), ".")
	jobs = slices.DeleteFunc(jobs, func(j Listed) bool {
		return j.ID != run && j.ID != name && j.ArrayTask != name && !strings.HasPrefix(j.ArrayTask, run+"_")
	})
	if len(jobs) == 0 {
		if err == nil && place >= 1 && place <= len(all) {
			return &all[place-1]
		}
		return nil
	}
	chosen := slices.MaxFunc(jobs, func(a, b Listed) int {
		if a.Name() != b.Name() && a.Outcome.IsWorseThan(b.Outcome) != b.Outcome.IsWorseThan(a.Outcome) {
			return map[bool]int{true: 1, false: -1}[a.Outcome.IsWorseThan(b.Outcome)]
		}
		return a.Began.Compare(b.Began)
	})
	found := &all[slices.IndexFunc(all, func(f Found) bool { return f.Folder == chosen.Folder })]
	if found.ByID = true; chosen.ID != run && name != run {
		found.Part = run
	}
	return found
}

// At returns the job that has that folder, or nil if it is none.
func At(folder string) *Found {
	if folder, _ = filepath.Abs(folder); !folders.IsJob(folder) {
		return nil
	}
	return &Found{Folder: folder, Run: 1, Runs: 1}
}

// Logs returns the folders of the launches that still have them.
func (f *Found) Logs() []string { return folders.Launches(f.Folder) }

// IsOver reports whether the batch system has said so.
func (f *Found) IsOver() bool {
	t, _ := readTally(f.Folder, false)
	return t.Closed && len(unjudged(f.Folder)) == 0
}

// Complete adds to the verdict on the job's logs what only its outcome still shows. It takes nil if no log is left.
func (f *Found) Complete(v *judge.Verdict) (*judge.Verdict, error) {
	t, err := readTally(f.Folder, true)
	gone := t.Launches - len(f.Logs()) + len(unjudged(f.Folder))
	ofScript := t.verdict != nil && len(t.verdict.Findings) > 0 && t.verdict.Findings[0].Kind == scriptKind
	switch {
	case v == nil && t.verdict == nil:
		return nil, cmp.Or(err, fmt.Errorf("there is no log in %s: the disk was full, or the site's limits have removed it", f.Folder))
	case v == nil && f.Part != "" && f.Part != t.verdict.Step:
		return nil, fmt.Errorf("--run: %s has no log. Those of a launch that went well are not kept", f.Part)
	case v == nil || f.Part == "" && t.verdict != nil && (ofScript || !exists(filepath.Join(f.Folder, t.Lead))) && t.verdict.Outcome.IsWorseThan(v.Outcome):
		if v, gone = t.verdict, gone-1; v.Outcome != judge.Succeeded && !ofScript {
			v.Limits = append(v.Limits, "this verdict was stored, and the site's limits have removed the logs since")
		}
	}
	if v.Run, v.Runs = f.Run, f.Runs; gone > 0 && f.Part == "" {
		v.Notes = append(v.Notes, fmt.Sprintf("the job had %s, whose logs are not kept", english.Plural(gone, "more launch", "more launches")))
	}
	return v, nil
}
