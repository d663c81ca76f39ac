//go:build linux

package site

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/site/folders"
)

const day = 24 * time.Hour

// user is a user's folder at a site.
type user struct {
	*testing.T
	Clerk
	folder string
}

func newUser(t *testing.T) *user {
	u := &user{T: t, Clerk: Clerk{Site: new(settings.Site), Program: "hpclog"}}
	var err error
	u.folder, err = folders.MakeUser(filepath.Join(t.TempDir(), "site"))
	u.must(err)
	return u
}

func (u *user) must(err error) {
	if u.Helper(); err != nil {
		u.Fatal(err)
	}
}

func (u *user) path(name string) string { return filepath.Join(u.folder, name) }

func (u *user) write(name, text string) {
	u.must(os.MkdirAll(filepath.Dir(u.path(name)), 0o700))
	u.must(os.WriteFile(u.path(name), []byte(text), 0o600))
}

// launch logs an hour's work from that hour on, of a rank on each of the nodes n0, n1 and so on.
func (u *user) launch(job, step, hour int, statuses ...int) string {
	name := fmt.Sprintf("job-%d/step-%d", job, step)
	for rank, status := range statuses {
		line := func(hour int, channel, level, text string) string {
			return fmt.Sprintf("[%s][2026-01-01T%02d:00:00.000000Z][r%d t7][%s] [ hpclog:0 ] %s\n", channel, hour, rank, level, text)
		}
		text := line(hour, "hpclog", "info", fmt.Sprintf(`start	job="%d" batch=true launch="%[1]d.%d" step="%[2]d" size=%d host=n%d pid=7 command=./step%[2]d parent=5 wrapper=6 role=rank node=true _kind=start`, job, step, len(statuses), rank))
		if status != 0 {
			text += line(hour+1, "crash", "error", fmt.Sprintf("it ended\tstatus=%d _kind=crash", status))
		}
		u.write(fmt.Sprintf("%s/run.n%d.log", name, rank), text+line(hour+1, "hpclog", "info", fmt.Sprintf("end\tstatus=%d _kind=end", status)))
	}
	return u.path(name)
}

// end is what the last agent of a batch job's launch does. It returns what the job's output gets.
func (u *user) end(launch string) string {
	var output strings.Builder
	u.must(u.Look(u.Context(), launch, AtEnd, true, &output))
	return output.String()
}

// epilog returns the job's output afterwards.
func (u *user) epilog(job int, a Account, before string) string {
	path := filepath.Join(u.TempDir(), "slurm.out")
	a.Output = path
	u.must(os.WriteFile(path, []byte(before), 0o600))
	u.must(u.Close(u.Context(), u.path(fmt.Sprint("job-", job)), Ending{Ask: func() Account { return a }}, false))
	after, err := os.ReadFile(path)
	u.must(err)
	return string(after)
}

func (u *user) age(name string, by time.Duration) {
	u.must(filepath.WalkDir(u.path(name), func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chtimes(path, time.Now().Add(-by), time.Now().Add(-by)))
	}))
}

// files leaves out those that come and go with a node file.
func (u *user) files() string {
	var names []string
	u.must(filepath.WalkDir(u.folder, func(path string, entry fs.DirEntry, err error) error {
		if !entry.IsDir() && (entry.Name()[0] != '.' || entry.Name() == folders.Outcome) {
			names = append(names, strings.TrimPrefix(path, u.folder+"/"))
		}
		return err
	}))
	return strings.Join(names, " ")
}

func (u *user) listed() string {
	jobs, err := List(u.Context(), filepath.Dir(u.folder))
	u.must(err)
	var text string
	for _, j := range jobs {
		text += fmt.Sprintf("%s %s %s %s %v %gh; ", j.ID, j.Command, j.Outcome, j.Cause, j.Suspects, j.NodeHours())
	}
	return text
}

func (u *user) equal(got, want string) {
	if u.Helper(); got != want {
		u.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestBatchJobGetsOneVerdictAndKeepsOnlyTheLogsOfFailures(t *testing.T) {
	u := newUser(t)
	u.Site.Outcomes = u.path("outcomes.jsonl")
	u.equal(u.end(u.launch(7, 0, 0, 0, 0)), "")
	told := u.end(u.launch(7, 1, 1, 0, 3))
	if !strings.Contains(told, "Blamed: rank 1.") || !strings.HasSuffix(told, "hpclog: For more: hpclog why --run 7\n") {
		t.Error(told)
	}
	u.equal(u.end(u.launch(7, 2, 2, 4)), "")
	u.equal(u.epilog(7, Account{}, told), told)
	u.equal(u.epilog(7, Account{}, ""), "")
	u.equal(u.listed(), "7 ./step1 failed exit [n1] 6h; ")
	u.equal(u.files(), "job-7/.outcome job-7/step-1/run.n0.log job-7/step-1/run.n1.log job-7/step-2/run.n0.log outcomes.jsonl")
	if sent, _ := os.ReadFile(u.Site.Outcomes); strings.Count(string(sent), `"outcome":"failed"`) != 1 {
		t.Errorf("sent %s", sent)
	}
}

func TestEpilogTellsWhatTheOutputLacks(t *testing.T) {
	u := newUser(t)
	told := u.end(u.launch(1, 0, 0, 3, 0))
	u.equal(u.epilog(1, Account{}, "half a line"), "half a line"+told)

	u.launch(2, 10, 1, 0, 3)
	u.launch(2, 9, 0, 3, 0)
	if output := u.epilog(2, Account{}, ""); strings.Count(output, "Verdict on") != 1 || !strings.Contains(output, "./step9") {
		t.Errorf("the first failure does not lead: %s", output)
	}

	u.equal(u.listed(), "1 ./step0 failed exit [n0] 2h; 2 ./step9 failed exit [n0] 4h; ")
}

func TestScriptThatFailsAfterItsLaunchesIsNoSuccess(t *testing.T) {
	for a, want := range map[Account][2]string{
		{Status: 3 << 8}:               {"failed script", "ended with status 3"},
		{Status: int(syscall.SIGABRT)}: {"failed script", "was ended by SIGABRT"},
		{Status: int(syscall.SIGTERM)}: {"stopped script", "was ended by SIGTERM"},
		{TimedOut: true}:               {"stopped time limit", "was ended at the time limit"},
	} {
		u := newUser(t)
		u.end(u.launch(1, 0, 0, 0))
		if output := u.epilog(1, a, ""); !strings.Contains(output, "\nhpclog: 1. No rank was seen to fail, but the job's script "+want[1]+"\n") {
			t.Error(output)
		}
		u.equal(u.listed(), "1 ./step0 "+want[0]+" [] 1h; ")
		if v, err := At(u.path("job-1")).Complete(nil); err != nil || !strings.HasPrefix(want[0], string(v.Outcome)) || len(v.Limits) > 0 {
			t.Errorf("%+v, %v", v, err)
		}
	}
}

func TestOnlyTheScriptsNodeCallsAJobWell(t *testing.T) {
	u, asked := newUser(t), ""
	u.end(u.launch(1, 0, 0, 0))
	for _, node := range []string{"b", "c", "a", "d"} {
		u.must(u.Close(t.Context(), u.path("job-1"), Ending{Node: node, Ask: sync.OnceValue(func() Account {
			asked += node
			return Account{ScriptNode: "a", Status: map[string]int{"a": int(syscall.SIGTERM)}[node]}
		})}, false))
	}
	u.equal(asked+" "+u.listed(), "ba 1 ./step0 stopped script [] 1h; ")
}

func TestLateLooksAtALaunchTellAndSendNothingMore(t *testing.T) {
	u := newUser(t)
	u.Site.Outcomes = u.path("outcomes.jsonl")
	launch := u.path("run-0123456789ab/step-0")
	u.must(os.Rename(filepath.Dir(u.launch(1, 0, 0, 3)), filepath.Dir(launch)))
	var output strings.Builder
	for run := 1; run <= 2; run++ { // as when torchrun uses the folder again
		u.must(folders.MakeLaunch(launch))
		for _, occasion := range []Occasion{AtFailure, AtEnd, AtFailure, AtEnd} {
			u.must(u.Look(t.Context(), launch, occasion, false, &output))
		}
		sent, _ := os.ReadFile(u.Site.Outcomes)
		u.equal(fmt.Sprint(strings.Count(output.String(), "Verdict on"), strings.Count(string(sent), `"kind":"outcome"`)), fmt.Sprint(run, run))
	}
}

func TestOfManyNodesOneTells(t *testing.T) {
	u := newUser(t)
	launch, outputs := u.launch(1, 0, 0, 3, 3, 3, 3), make([]strings.Builder, 16)
	var nodes sync.WaitGroup
	for i := range outputs {
		nodes.Go(func() { _ = u.Look(t.Context(), launch, AtFailure, true, &outputs[i]) })
	}
	nodes.Wait()
	if told := slices.DeleteFunc(outputs, func(b strings.Builder) bool { return b.Len() == 0 }); len(told) != 1 {
		t.Errorf("%d have told", len(told))
	}
}

func TestLockIsTakenFromADeadHolderOnly(t *testing.T) {
	never := func() bool { return false }
	for _, holderLives := range []bool{true, false} {
		t.Run(fmt.Sprint(holderLives), func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			if u.write(folders.Busy, ""); holderLives {
				defer hold(u.path(folders.Busy))()
			}
			ctx, cancel := context.WithTimeout(t.Context(), map[bool]time.Duration{true: abandonedAfter + time.Second, false: time.Minute}[holderLives])
			defer cancel()
			unlock, err := lock(ctx, u.folder, never)
			if err == nil {
				unlock()
			}
			if (err != nil) != holderLives {
				t.Error(err)
			}
		})
	}
}

func TestCleanRemovesOnlyOwnFilesThatAreTooOld(t *testing.T) {
	u := newUser(t)
	u.Site.Keep = 30 * day
	for job := range 3 {
		u.end(u.launch(job, 0, 0, 2))
	}
	u.write("job-1/step-0/notes.txt", "")
	u.write("thesis/step-0/run.n0.log", "")
	u.age("", 31*day)
	u.age("job-2", 29*day)
	u.must(os.Symlink("thesis", u.path("job-9")))
	u.must(u.Clean(u.folder))
	u.equal(u.files(), "job-1/step-0/notes.txt job-2/.outcome job-2/step-0/run.n0.log job-9 thesis/step-0/run.n0.log")
}

func TestCleanBySizeKeepsOutcomesAndTheNewestAndRunningJobs(t *testing.T) {
	u := newUser(t)
	u.Site.KeepBytes = 1
	u.launch(0, 0, 0, 2)
	u.age("job-0", 5*time.Hour)
	for _, job := range []int{1, 2} {
		u.end(u.launch(job, 0, job, 2))
		u.age(fmt.Sprint("job-", job), time.Duration(3-job)*time.Hour)
	}
	u.must(u.Clean(u.folder))
	u.equal(u.files(), "job-0/step-0/run.n0.log job-1/.outcome job-2/.outcome job-2/step-0/run.n0.log")
	u.equal(filepath.Base(Find(t.Context(), u.folder, "").Folder), "job-2")
	if v, err := Find(t.Context(), u.folder, "1").Complete(nil); err != nil || v.Outcome != judge.Failed || !strings.Contains(fmt.Sprint(v.Limits), "was stored") {
		t.Errorf("%+v, %v", v, err)
	}
}

func TestFindTakesAnIDBeforeAPlace(t *testing.T) {
	u := newUser(t)
	for place, job := range []int{3, 70, 1} {
		u.end(u.launch(job, 0, place, 2))
		u.age(fmt.Sprint("job-", job), time.Duration(9-place)*time.Hour)
	}
	for run, want := range map[string]string{"": "job-1", "-3": "job-3", "1": "job-1", "2": "job-70", "70.0": "job-70 70.0", "-4": "", "7": "", "x": ""} {
		got := ""
		if found := Find(t.Context(), u.folder, run); found != nil {
			got = strings.TrimSpace(filepath.Base(found.Folder) + " " + found.Part)
		}
		u.equal(run+": "+got, run+": "+want)
	}
}

// The file is as the first release with sites wrote it, and never changes.
func TestStoredOutcomeOpensAndADamagedOneHidesNoOtherJob(t *testing.T) {
	u := newUser(t)
	stored, err := os.ReadFile("testdata/outcome-1")
	u.must(err)
	u.write("job-2/.outcome", string(stored))
	if v, err := At(u.path("job-2")).Complete(nil); err != nil || v.Blamed.String() != "2" || v.Findings[0].Line == 0 {
		t.Errorf("%+v, %v", v, err)
	}
	u.write("job-4/other", "")
	u.must(syscall.Mkfifo(u.path("job-4/.outcome"), 0o600))
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		damaged := slices.Clone(stored[:1+random.IntN(len(stored))])
		damaged[random.IntN(len(damaged))] = byte(random.Int())
		u.write("job-3/.outcome", string(damaged))
		jobs, err := List(t.Context(), u.folder)
		if !slices.ContainsFunc(jobs, func(j Listed) bool { return j.Folder == u.path("job-2") && j.Cause == "crash" }) || !strings.Contains(fmt.Sprint(err), "job-4/.outcome is no job's outcome") {
			t.Fatalf("with %q: %v, %v", damaged, jobs, err)
		}
		_, _ = At(u.path("job-3")).Complete(nil) // must not panic
	}
}

func TestSlurmsAccountOfAJob(t *testing.T) {
	const described = "JobId=12 ArrayJobId=10 ArrayTaskId=2 JobName=my %j Reason=TimeLimit\n   JobState=COMPLETING Reason=None\n   Reboot=0 ExitCode=0:15\n   UserId=ann(1001) GroupId=g(1)\n   BatchHost=n1.cluster\n   StdErr=/o/%x-%4j-%A_%a-%u-%N-%%-%99j-%q\n"
	if got := readAccount(described); got != (Account{"/o/my %j Reason=TimeLimit-0012-10_2-ann-n1-%-0000000012-%q", "n1.cluster", 15, false, false}) {
		t.Error(got)
	}
}
