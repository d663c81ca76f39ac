package watch

import (
	"os"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/settings"
)

func TestTimeInWhichAProcessCouldNotRunIsNoWait(t *testing.T) {
	var s suspension
	proc, began := t.TempDir(), time.Unix(1.8e9, 0)
	for _, step := range []struct {
		at      time.Duration
		state   string
		stopped bool
		age     time.Duration
	}{
		{2, "R", false, 2}, {4, "t", false, 4}, {4, "t", false, 4}, {6, "R", false, 6}, // two looks while its stacks are taken
		{8, "T", true, 8}, {10, "S", false, 0}, {12, "S", false, 2},
		{14, "t", false, 4}, {16, "t", true, 6}, {18, "S", false, 0}, // a debugger holds it
		{500, "S", false, 0}, {502, "S", false, 2}, // the agent was suspended too
	} {
		if err := os.WriteFile(proc+"/stat", []byte("7 (a) b) "+step.state+" 1"), 0o600); err != nil {
			t.Fatal(err)
		}
		news := &drain.News{
			Occasion: drain.Tick, Time: began.Add(step.at * time.Second), MPI: drain.MPI{Calls: []drain.Call{{Age: step.at * time.Second}}},
			Subject: drain.Subject{Proc: proc, Config: &settings.Config{Hang: time.Second}},
		}
		if s.follow(news); s.stopped != step.stopped || news.Calls[0].Age != step.age*time.Second {
			t.Errorf("%+v: stopped is %v, after a wait of %v", step, s.stopped, news.Calls[0].Age)
		}
	}
}
