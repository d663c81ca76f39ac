package custom

import (
	"errors"
	"net/url"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/sinks"
)

type keeper struct {
	records []sinks.Record
	closed  int
}

func (k *keeper) Write(records []sinks.Record) error {
	k.records = append(k.records, records...)
	return nil
}
func (k *keeper) Flush() error { return nil }
func (k *keeper) Close() error { k.closed++; return nil }

func event() []record.Event {
	e := record.New(record.Place{Channel: "solver", File: "a.c", Line: 3}, record.Warn, "slow", record.String("mesh", "wing"))
	e.Process = &record.Process{Rank: 5}
	return []record.Event{e}
}

func TestSinkMayKeepItsRecords(t *testing.T) {
	sink, events := new(keeper), event()
	if n, err := Keep(sink).Write(events); n != 1 || err != nil {
		t.Fatal(n, err)
	}
	clear(events[0].Values)
	if r := sink.records[0]; r.Message != "slow" || r.Rank != 5 || r.Line != 3 || r.Fields[0].String != "wing" {
		t.Errorf("%+v", r)
	}
}

func TestProgramsSinkIsClosedOnceAndOnlyWhenRetired(t *testing.T) {
	sink := new(keeper)
	kept := Keep(sink)
	if err := kept.Close(); err != nil || sink.closed != 0 {
		t.Fatal("it was closed early", err)
	}
	kept.Retire()
	err := errors.Join(kept.Close(), kept.Close())
	if _, late := kept.Write(event()); err != nil || sink.closed != 1 || late == nil {
		t.Error(err, sink.closed, late)
	}
}

func TestUnknownSchemeIsToldApart(t *testing.T) {
	if _, err := Open(&url.URL{Scheme: "absent", Path: "/a,b%"}); !errors.Is(err, ErrUnknownScheme) {
		t.Error(err)
	}
}
