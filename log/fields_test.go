package log_test

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/log"
)

func TestRepeatedKeyComesOnceWithItsLastValue(t *testing.T) {
	records := start(t)
	one, two, other := zap.Int("k", 1), zap.String("k", "two"), zap.Int("o", 0)
	long := strings.Repeat("k", 128)
	for range 2 {
		channel.Info("call", one, other, two)
		channel.With(one, other).With(two).Info("with")
		channel.With(one).Zap().Info("zap", other, two)
		channel.Slog().With("k", 1).WithGroup("g").With("k", 1).Info("slog", "k", 2, slog.Group("h", "k", 1, "k", 2))
		channel.With(one, zap.Namespace("k"), one).Info("namespace", two)
		channel.Info("inline", zap.Int("x", 0), zap.Inline(&point{1, 2}))
		channel.Info("cut", zap.Int(long+"a", 1), zap.Int(long+"b", 2))
		channel.Info("many", append(slices.Repeat([]zap.Field{one}, 2000), two)...)
	}
	want(t, records(), slices.Repeat([]string{
		`info call {"o":0,"k":"two"}`, `info with {"o":0,"k":"two"}`, `info zap {"o":0,"k":"two"}`, `info slog {"k":1,"g":{"k":2,"h":{"k":2}}}`,
		`info namespace {"k":{"k":"two"}}`, `info inline {"x":1,"y":2}`, `info cut {"` + long + `":2}`, `info many {"k":"two"}`,
	}, 2)...)
}

func TestProgramsFieldSurvivesBesideOneOfHpclogs(t *testing.T) {
	records := start(t)
	span := zap.Int("span", 1)
	channel.Span(log.InfoLevel, "call", span, zap.Int("span_", 2), span)
	channel.With(zap.Namespace("span"), span).Span(log.InfoLevel, "namespace")
	channel.Ctx(log.NewContext(context.Background(), span)).Span(log.InfoLevel, "context")
	channel.Zap().Named("n").Info("named", zap.String("logger", "mine"))
	for range 3 {
		channel.Every(2).Info("limited", zap.Int("held_back", 9))
	}
	want(t, records(), `info call {"span_":2,"span__":1,"span":"begin"}`, `info namespace {"span_":{"span":1},"span":"begin"}`,
		`info context {"span_":1,"span":"begin"}`, `info named {"logger_":"mine","logger":"n"}`,
		`info limited {"held_back":9}`, `info limited {"held_back_":9,"held_back":1}`)

	channel.Span(log.InfoLevel, "timed").End(zap.String("duration_ns", "mine"))
	all := records()
	if end := all[len(all)-1].FieldMap(); end["duration_ns_"] != "mine" || end["duration_ns"] == nil {
		t.Errorf("the span ends with %v", end)
	}
}

func TestSlogGroupsOfOneNameMerge(t *testing.T) {
	records := start(t)
	numbers := []int{1}
	a, b := slog.Group("g", "a", numbers, slog.Group("h", "x", 1)), slog.Group("g", "b", 2, slog.Group("h", "y", 2))
	plain := channel.Slog()
	bound := plain.With(a).With("other", 0)
	plain.Info("call", a, slog.Group("", b))
	plain.Info("replaced", a, "g", 0, b)
	numbers[0] = 9
	bound.Info("with", b)
	bound.With(b).Info("with twice")
	bound.WithGroup("g").Info("opened", "b", 2, slog.Group("h", "y", 2))
	bound.WithGroup("g").Info("empty")
	bound.WithGroup("n").Info("apart", b)
	const first, second, both = `{"a":[1],"h":{"x":1}}`, `{"b":2,"h":{"y":2}}`, `{"a":[1],"b":2,"h":{"x":1,"y":2}}`
	want(t, records(), `info call {"g":`+both+`}`, `info replaced {"g":`+second+`}`, `info with {"other":0,"g":`+both+`}`,
		`info with twice {"other":0,"g":`+both+`}`, `info opened {"other":0,"g":`+both+`}`, `info empty {"g":`+first+`,"other":0}`,
		`info apart {"g":`+first+`,"other":0,"n":{"g":`+second+`}}`)
}

func TestContextReachesEveryWayOfLogging(t *testing.T) {
	records := start(t)
	numbers := []int{1}
	outer := log.NewContext(context.Background(), zap.Ints("mesh", numbers), zap.Int("step", 1))
	ctx, cancel := context.WithCancel(log.NewContext(outer, zap.Int("step", 2)))
	defer cancel()
	numbers[0] = 9
	for range 2 {
		channel.Ctx(outer).Info("outer")
		channel.Ctx(outer).Ctx(ctx).With(zap.Int("a", 1)).Info("inner", zap.Int("b", 2))
		channel.Ctx(ctx).Info("own", zap.Int("step", 3))
		channel.With(zap.Int("step", 4)).Slog().InfoContext(ctx, "bound")
		channel.Slog().WithGroup("g").WarnContext(ctx, "slog", "step", 5)
		channel.Ctx(ctx).Slog().Info("slog of Ctx")
		channel.Ctx(ctx).Zap().Info("zap")
		channel.Ctx(context.Background()).Info("none")
	}
	const fields = `"mesh":[1],"step":2}`
	want(t, records(), slices.Repeat([]string{
		`info outer {"mesh":[1],"step":1}`, `info inner {"a":1,"b":2,` + fields, `info own {"step":3,"mesh":[1]}`, `info bound {"step":4,"mesh":[1]}`,
		`warn slog {"g":{"step":5},` + fields, `info slog of Ctx {` + fields, `info zap {` + fields, `info none {}`,
	}, 2)...)
}

// The fast path finds a shape by comparing keys, and must not take one call's for another's.
func TestOneStatementTakesAnyMixOfBoundOwnAndContextFields(t *testing.T) {
	records := start(t)
	lists := [][]zap.Field{nil, {zap.Int("a", 1)}, {zap.String("a", "text")}, {zap.Float64("b", math.Inf(1)), zap.Int("a", 2)}}
	var lines []string
	for i := range 2 * 4 * 4 * 4 {
		bound, own, ofContext := lists[i%4], lists[i/4%4], lists[i/16%4]
		channel.With(bound...).Ctx(log.NewContext(context.Background(), ofContext...)).Info("mix", own...)
		lacking := func(fields, in []zap.Field) []zap.Field {
			return slices.DeleteFunc(slices.Clone(fields), func(f zap.Field) bool {
				return slices.ContainsFunc(in, func(g zap.Field) bool { return f.Key == g.Key })
			})
		}
		all := append(lacking(bound, own), own...)
		lines = append(lines, fmt.Sprint("info mix ", asJSON(append(all, lacking(ofContext, all)...))))
	}
	want(t, records(), lines...)
}
