package judge

import (
	"slices"
	"testing"
	"time"
)

func TestNodeIsLostOnlyIfAnotherSawTheEnd(t *testing.T) {
	for name, c := range map[string]struct {
		tell func(*story)
		want string
		lost []string
	}{
		"two saw the end":     {func(s *story) { s.terminated(time.Minute, 0, 1) }, "failed [] node:2 kill:0-1", []string{"n2"}},
		"one saw the end":     {func(s *story) { s.terminated(time.Minute, 0) }, "failed [] node:1-2 kill:0", []string{"n1", "n2"}},
		"all saw the end":     {func(s *story) { s.terminated(time.Minute, 0, 1, 2) }, "stopped [] kill:0-2", nil},
		"all logs just stop":  {func(*story) {}, "unknown []", nil},
		"the others end well": {func(s *story) { s.endsWell(0, 1) }, "unknown []", nil},
		"a rank has crashed": {func(s *story) {
			s.dies(0, time.Minute, "fatal", "signal=SIGSEGV si_code=1")
			s.terminated(time.Minute+time.Second, 1)
		}, "failed [0] crash:0 consequence:1", nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := begun(0, 1, 2)
			c.tell(s)
			var lost []string
			for _, f := range s.wants(t, c.want).Findings {
				lost = append(lost, f.Nodes...)
			}
			if !slices.Equal(lost, c.lost) {
				t.Errorf("lost %q", lost)
			}
		})
	}
}
