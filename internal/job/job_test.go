package job

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

// folded takes a start record's fields for each process. Each begins a second after the one before, and ends after lasts.
func folded(lasts time.Duration, starts ...string) []*Process {
	var log strings.Builder
	for i, fields := range starts {
		var rank int
		_, _ = fmt.Sscanf(fields, "rank=%d", &rank)
		began := time.Unix(1.8e9+int64(i), 0).UTC()
		const head, layout = "[hpclog][%s][r%d t1][info] [ hpclog:0 ] ", "2006-01-02T15:04:05.000000Z"
		fmt.Fprintf(&log, head+"start\t%s host=n0 pid=%d began=%s _kind=start\n", began.Format(layout), rank, fields, 100+i, began.Format(time.RFC3339))
		fmt.Fprintf(&log, head+"end\tstatus=0 _kind=end\n", began.Add(lasts).Format(layout), rank)
	}
	fold, scanner := NewFold(nil), logfile.NewScanner(new(logfile.Reading), "log", strings.NewReader(log.String()), 4096)
	fold.Begin(File{})
	for e := new(logfile.Entry); scanner.Next(e) == nil; {
		fold.See(e)
	}
	fold.Finish(false)
	return fold.Processes
}

// shape lists each launch as its name, and for each rank how many processes it has.
func shape(jobs ...*Job) string {
	var all []string
	for _, j := range jobs {
		var launches []string
		for _, l := range j.Launches {
			text := l.Name + "("
			for _, k := range l.Ranks {
				text += fmt.Sprint(len(k.Processes))
			}
			launches = append(launches, text+")")
		}
		all = append(all, strings.Join(launches, " "))
	}
	return strings.Join(all, " | ")
}

func TestProcessesMakeLaunchesAndJobs(t *testing.T) {
	const task = "rank=0 size=1 batch=true "
	for want, starts := range map[string][]string{
		"(11) | (11)":            {"rank=0 size=2 parent=5", "rank=1 size=2 parent=5", "rank=1 size=2 parent=6", "rank=0 size=2 parent=6"},
		"(1) | (11)":             {"rank=0 size=2 parent=5 launcher=5", "rank=1 size=2 parent=6 launcher=6", "rank=0 size=2 parent=6 launcher=6"},
		"(12)":                   {"rank=1 size=2 parent=5", "rank=0 size=2 parent=100 role=worker", "rank=0 size=2 parent=5"},
		"(111)":                  {"rank=0 size=1", "rank=1 size=3 parent=100 role=worker", "rank=2 size=3 parent=100 role=worker"},
		"(3)":                    {"rank=0 size=1 parent=102 wrapper=10", "rank=0 size=1 parent=102 wrapper=10", "rank=0 size=1 parent=9 wrapper=10"},
		"(11)":                   {"rank=0 size=1 wrapper=9 role=launcher", "rank=0 size=2 parent=100 wrapper=9 role=rank launcher=100", "rank=1 size=2 parent=100 wrapper=9 role=rank launcher=100"},
		"7.0(1) 7.1(1) | 8.0(1)": {task + "job=7 launch=7.0 step=0", task + "job=8 launch=8.0 step=0", task + "job=7 launch=7.1 step=1"},
		"7.0(11)":                {`rank=0 size=2 batch=true job=7 launch=7.0 step=0 parent=5 launcher=5`, `rank=1 size=2 batch=true job=7 launch=7.0 step=0 parent=6 launcher=6`},
		"7#1(1) 7#2(1)":          {task + "job=7 wrapper=1 role=rank", task + "job=7 wrapper=2 role=rank"},
		"7(1) | 7(1)":            {task + "job=7", task + "job=7 restart=1"},
		"3_1(1) | 3_0(1) 3_1(1)": {task + "job=4 array_task=3_0", task + "job=5 array_task=3_1", task + "job=5 array_task=3_1 restart=1"},
	} {
		for i := range starts { // ids are text
			starts[i] = strings.NewReplacer("job=", `job="`, "launch=", `launch="`, "step=", `step="`).Replace(starts[i])
			words := strings.Fields(starts[i])
			for k, word := range words {
				if strings.Contains(word, `"`) {
					words[k] += `"`
				}
			}
			starts[i] = strings.Join(words, " ")
		}
		if got := shape(Assemble(folded(time.Minute, starts...))...); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSelect(t *testing.T) {
	const task = "rank=0 size=1 batch=true "
	jobs := Assemble(folded(0, task+`user=1 job="7" launch="7.0" step="0"`, task+`user=1 job="7" launch="slurm.pmix.7.1" step="1"`,
		task+`user=1 job="14" array_task=13_0`, task+`user=1 job="13" array_task=13_1`, task+`user=2 job="20"`))
	for name, want := range map[string]string{
		"": "13_0(1) 13_1(1)", "-2": "7.0(1) 7.1(1)", "1": "7.0(1) 7.1(1)", "7": "7.0(1) 7.1(1)", "7.1": "7.1(1)", "13": "13_0(1) 13_1(1)", "13_1": "13_1(1)", "14": "13_0(1)", "20": "20(1)",
	} {
		if j, err := Select(jobs, name, 1); err != nil || shape(j) != want {
			t.Errorf("%q: got %v and %v, want %s", name, j, err, want)
		}
	}
	if j, _ := Select(jobs, "", 3); j.User != 2 {
		t.Errorf("a user without jobs gets that of user %d", j.User)
	}
	if _, err := Select(jobs, "3", 1); err == nil {
		t.Error("the third job is another user's")
	}
}

func TestRecentForgetsTheLeastUsedAndSaysSo(t *testing.T) {
	var r Recent[int, int]
	for key := range 1000 {
		*r.use(key, int64(2*key), 64) = key + 1
		*r.use(-1, int64(2*key+1), 64) += 1
	}
	if len(r.Entries) > 64 || r.Find(-1) != 1000 || r.Find(999) != 1000 || r.Find(3) != 0 {
		t.Errorf("it has %+v", r.Entries)
	}
	for key := range 1000 {
		if forgotten := r.Find(key) == 0; forgotten != (int64(2*key) <= r.ForgottenUntil) {
			t.Fatalf("key %d, and it has forgotten until %d", key, r.ForgottenUntil)
		}
	}
}

func TestRoutesKeepTheNewestAndSurviveASummary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var kept Routes
	last := map[Route]Half{}
	for time := int64(1); time < 3000; time++ {
		form := &Form{Signature{siteFrom([]byte(`{"line":3}`)), random.Int64N(2), 8}, []string{World, "b"}[random.IntN(2)], Side(random.IntN(2))}
		next := Half{Form: form, Peer: random.Int32N(4) - 1, Tag: random.Int32N(3), Time: time}
		next.First, next.Nth = last[next.Route()].Nth+1, last[next.Route()].Nth+1
		kept.add(next, 16, 2)
		last[next.Route()] = next

		data, _ := kept.GobEncode()
		if kept = (Routes{}); kept.GobDecode(data) != nil || len(kept.halves) > 2*16 {
			t.Fatalf("%+v", kept)
		}
		for route, want := range last {
			if got := kept.Last(route); want.Time > kept.ForgottenUntil && (got.Nth != want.Nth || got.Time != want.Time || *got.Form != *want.Form) {
				t.Fatalf("%+v: got %+v, want %+v", route, got, want)
			}
		}
		_ = new(Routes).GobDecode(data[:random.IntN(len(data))]) // a cut one must not panic
	}
	if kept.ForgottenUntil == 0 || kept.ForgottenUntil > 2998 {
		t.Error(kept.ForgottenUntil)
	}
}
