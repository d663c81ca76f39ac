package log_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/sinks"
)

func TestEachSinkHasItsOwnLevelAndChannels(t *testing.T) {
	warnings, solver := new(sinks.Memory), new(sinks.Memory)
	records := start(t, log.WithFilteredSink(warnings, log.WarnLevel), log.WithFilteredSink(solver, log.TraceLevel, "Solver"))
	channel.Warn("a")
	log.Channel("solver.time").Info("b")
	want(t, records(), "warn a {}", "info b {}")
	want(t, warnings.Records(), "warn a {}")
	want(t, solver.Records(), "info b {}")
}

// troubled counts the records that it takes without trouble.
type troubled struct {
	sinks.Memory
	trouble func() error
	taken   atomic.Int64
}

func (s *troubled) Write(records []sinks.Record) error {
	err := s.trouble()
	for _, r := range records {
		if err == nil && r.Channel == "test" {
			s.taken.Add(1)
		}
	}
	return err
}

func TestTroubledSinkLosesOnlyItsOwnRecordsAndTheyAreCounted(t *testing.T) {
	const count = 150000
	t.Setenv("HPCLOG_ON_FULL", "block=2s")
	released := make(chan struct{})
	defer close(released)
	for name, trouble := range map[string]func() error{
		"failing":   func() error { return errors.New("out of order") },
		"panicking": func() error { panic("broken") },
		"stuck":     func() error { <-released; return errors.New("late") },
	} {
		t.Run(name, func(t *testing.T) {
			sink := &troubled{trouble: trouble}
			records := start(t, log.WithFilteredSink(sink, log.TraceLevel, "test"))
			for i := range count {
				channel.Info("record", zap.Int("i", i))
			}
			log.Close()
			arrived, lost := 0, 0
			for _, r := range records() {
				if r.Channel == "test" {
					arrived++
				} else if strings.Contains(r.Message, "records lost for sink 2") {
					lost += int(r.Fields[0].Integer)
				}
			}
			if arrived != count || lost != count {
				t.Errorf("the good sink got %d, and %d are reported as lost for the other, of %d", arrived, lost, count)
			}
		})
	}
}

func TestSlowSinkDoesNotHoldUpTheOthers(t *testing.T) {
	good, released := new(sinks.Memory), make(chan struct{})
	slow := &troubled{trouble: func() error { <-released; return nil }}
	start(t, log.WithSink(slow), log.WithSink(good))
	for range 100 {
		channel.Error("waits until it is written")
	}
	for deadline := time.Now().Add(time.Minute); len(good.Records()) < 100 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	arrived := len(good.Records())
	close(released)
	if log.Flush(); arrived != 100 || slow.taken.Load() != 100 {
		t.Errorf("the good sink got %d meanwhile, and the slow one %d in the end", arrived, slow.taken.Load())
	}
}
