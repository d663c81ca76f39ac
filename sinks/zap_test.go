package sinks_test

import (
	"maps"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/hpclog/hpclog/sinks"
)

func TestZapSinkGivesNoKeyTwice(t *testing.T) {
	core, seen := observer.New(zap.InfoLevel)
	record := sinks.Record{Level: sinks.Info, Rank: 3, Host: "n1", Fields: []zap.Field{zap.Int("rank", 7), zap.Int("rank_", 8)}}
	if err := sinks.Zap(core).Write([]sinks.Record{record}); err != nil {
		t.Fatal(err)
	}
	want := map[string]any{"rank": int64(3), "host": "n1", "pid": int64(0), "tid": int64(0), "rank__": int64(7), "rank_": int64(8)}
	if got := seen.All()[0].ContextMap(); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
