package log_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/slogtest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/sinks"
)

var channel = log.Channel("test")

func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "HPCLOG_") || name == "AF_TRACE" {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

// start returns a function that gives the records so far.
func start(t *testing.T, options ...log.Option) func() []sinks.Record {
	t.Helper()
	memory := new(sinks.Memory)
	if err := log.Start(append([]log.Option{log.WithTrace("all"), log.WithSink(memory)}, options...)...); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(log.Close)
	return func() []sinks.Record {
		log.Flush()
		return memory.Records()
	}
}

var jsonEncoder = zapcore.NewJSONEncoder(zapcore.EncoderConfig{
	SkipLineEnding: true, EncodeTime: zapcore.RFC3339NanoTimeEncoder, EncodeDuration: zapcore.StringDurationEncoder,
})

func asJSON(fields []zap.Field) string {
	buffer, _ := jsonEncoder.EncodeEntry(zapcore.Entry{}, fields)
	return buffer.String()
}

func summary(records []sinks.Record) (lines []string) {
	for _, r := range records {
		lines = append(lines, fmt.Sprint(r.Level, " ", r.Message, " ", asJSON(r.Fields)))
	}
	return lines
}

func want(t *testing.T, records []sinks.Record, lines ...string) {
	t.Helper()
	if got := summary(records); !slices.Equal(got, lines) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(lines, "\n"))
	}
}

type point struct{ X, Y int }

func (p *point) MarshalLogObject(e zapcore.ObjectEncoder) error {
	e.AddInt("x", p.X)
	e.AddInt("y", p.Y)
	return nil
}

func TestEveryFieldTypeKeepsTheValueItHadWhenLogged(t *testing.T) {
	records := start(t)
	data, numbers, p := []byte("abc"), []int{1, 2}, &point{1, 2}
	fields := []zap.Field{
		zap.Bool("bool", true), zap.Int8("i8", -8), zap.Int16("i16", -16), zap.Int32("i32", -32), zap.Int64("i64", math.MinInt64),
		zap.Uint8("u8", 8), zap.Uint16("u16", 16), zap.Uint32("u32", 32), zap.Uint64("u64", math.MaxUint64), zap.Uintptr("ptr", 16),
		zap.Float32("f32", -0.1), zap.Float64("nan", math.NaN()), zap.Complex128("c128", 1+2i), zap.Complex64("c64", 1-2i),
		zap.String("s", "é\n"), zap.Binary("bin", data), zap.ByteString("bytes", data), zap.Duration("d", time.Second),
		zap.Time("t", time.Unix(1, 5).UTC()), zap.Time("far", time.Date(3000, 1, 1, 0, 0, 0, 0, time.UTC)), zap.Error(errors.New("bad")),
		zap.Stringer("addr", netip.IPv6Loopback()), zap.Ints("ints", numbers), zap.Object("obj", p), zap.Inline(p), zap.Reflect("any", p),
		zap.Dict("dict", zap.Int("a", 1)), zap.Intp("nil", nil), zap.Skip(), zap.Namespace("ns"), zap.Int("inner", 1),
	}
	lines := []string{"info all " + asJSON(fields)}
	channel.Info("all", fields...)
	for _, field := range slices.Concat(fields, fields) { // alone and twice, for the fast path
		channel.Info("one", field)
		lines = append(lines, "info one "+asJSON([]zap.Field{field}))
	}
	data[0], numbers[0], p.X = 'x', 9, 9
	want(t, records(), lines...)
}

func TestMarshalersMayPanicOrLog(t *testing.T) {
	records := start(t)
	channel.Info("outer", zap.Object("a", zapcore.ObjectMarshalerFunc(func(zapcore.ObjectEncoder) error {
		channel.Info("inner")
		panic("broken")
	})), zap.Int("b", 1))
	want(t, records(), "info inner {}", `info outer {"aError":"PANIC=broken","b":1}`)
}

func nextLine() int {
	_, _, line, _ := runtime.Caller(1)
	return line + 1
}

func TestCallSiteIsTheCallers(t *testing.T) {
	records := start(t)
	var boxed interface{ Info(string, ...zap.Field) } = struct{ *log.Logger }{channel}
	method := channel.Warn
	first := nextLine()
	channel.Info("direct")
	boxed.Info("through an embedding in an interface")
	method("through a method value")
	channel.With(zap.Int("a", 1)).Once().Debug("derived")
	channel.Zap().Info("zap")
	channel.Zap().Sugar().Infof("sugar")
	channel.Slog().Info("slog")
	channel.Span(log.InfoLevel, "span")
	for i, r := range records() {
		if r.File != "log_test.go" || r.Line != first+i || !strings.HasSuffix(r.Function, "TestCallSiteIsTheCallers") {
			t.Errorf("%s: %s:%d in %s, want line %d", r.Message, r.File, r.Line, r.Function, first+i)
		}
	}
	if len(records()) != 8 {
		t.Errorf("%d records", len(records()))
	}
}

func TestSpansAndLimits(t *testing.T) {
	records := start(t)
	for i := range 7 {
		channel.Once().Info("once", zap.Int("i", i))
		channel.Every(3).Info("every", zap.Int("i", i))
		channel.AtMostEvery(time.Hour).Warn("rare")
	}
	span := channel.Span(log.DebugLevel, "solve", zap.Int("n", 1))
	time.Sleep(time.Millisecond)
	span.End()
	log.Close()
	got := records()
	want(t, got[:6], `info once {"i":0}`, `info every {"i":0}`, "warn rare {}", `info every {"i":3,"held_back":2}`, `info every {"i":6,"held_back":2}`,
		`debug solve {"n":1,"span":"begin"}`)
	if end := got[6].Fields; end[0].String != "end" || end[1].Key != "duration_ns" || end[1].Integer < 1e6 {
		t.Errorf("end of the span: %s", asJSON(end))
	}
	slices.SortFunc(got[7:], func(a, b sinks.Record) int { return a.Line - b.Line })
	const held = `later records of this statement were held back {"held_back":6}`
	want(t, got[7:], "info "+held, "warn "+held)
}

func TestLongRecordIsCutAndSaysSo(t *testing.T) {
	records := start(t)
	channel.Info("long", zap.String("text", strings.Repeat("é", 1<<20)), zap.String("after", "kept"))
	if fields := records()[0].Fields; len(fields[0].String) > 257<<10 || !strings.HasSuffix(fields[0].String, "é [cut]") || fields[1].String != "kept" {
		t.Errorf("%d bytes, then %q", len(fields[0].String), fields[1].String)
	}
}

func TestEnvironmentAppliesAfterOptions(t *testing.T) {
	t.Setenv("HPCLOG_TRACE", "test=info")
	t.Setenv("HPCLOG_OUTPUT", os.DevNull)
	replaced := t.TempDir()
	records := start(t, log.WithOutput(replaced+"/run.log"))
	channel.Debug("hidden")
	channel.Info("shown")
	want(t, records(), "info shown {}")
	if entries, _ := os.ReadDir(replaced); len(entries) > 0 || channel.Enabled(log.DebugLevel) || !log.Channel("other").Enabled(log.TraceLevel) {
		t.Errorf("files %v, or wrong levels", entries)
	}
}

func TestStartFailsOnItsOwnOptions(t *testing.T) {
	for _, option := range []log.Option{log.WithTrace("a=loud"), log.WithOutput("stdout?max_size=1MB"), log.WithSink(nil)} {
		if log.Start(option) == nil {
			log.Close()
			t.Error("a bad option was accepted")
		}
	}
	if start(t); log.Start() == nil {
		t.Error("a second Start was accepted")
	}
}

func TestZapLogger(t *testing.T) {
	records := start(t, log.WithTrace("test=info"))
	logger := channel.Zap().Named("lib").With(zap.Int("a", 1))
	logger.Debug("hidden")
	logger.DPanic("shown", zap.Int("b", 2))
	want(t, records(), `error shown {"a":1,"b":2,"logger":"lib"}`)
}

func TestSlogHandler(t *testing.T) {
	records := start(t)
	slogtest.Run(t, func(*testing.T) slog.Handler { return channel.Slog().Handler() }, func(t *testing.T) (result map[string]any) {
		all := records()
		r := all[len(all)-1]
		if err := json.Unmarshal([]byte(asJSON(r.Fields)), &result); err != nil {
			t.Fatal(err)
		}
		result[slog.LevelKey], result[slog.MessageKey] = r.Level, r.Message
		// Every record has the time at which hpclog got it, which is not an attribute.
		if !strings.HasSuffix(t.Name(), "/zero-time") {
			result[slog.TimeKey] = r.Time
		}
		if r.File != "" {
			result[slog.SourceKey] = r.File
		}
		return result
	})
}
