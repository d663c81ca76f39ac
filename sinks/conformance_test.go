package sinks_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"github.com/hpclog/hpclog/sinks"
	"github.com/hpclog/hpclog/sinks/reader"
)

// subject makes a sink and a function that returns what has reached its destination.
type subject func(t *testing.T) (sinks.Sink, func() []sinks.Record)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readBack(t *testing.T, folder string) func() []sinks.Record {
	return func() (records []sinks.Record) {
		for r, err := range reader.Read(folder) {
			if must(t, err); r.Channel != "hpclog" {
				records = append(records, r)
			}
		}
		return records
	}
}

func file(name string) subject {
	return func(t *testing.T) (sinks.Sink, func() []sinks.Record) {
		folder := t.TempDir()
		sink, err := sinks.Open(filepath.Join(folder, name))
		must(t, err)
		return sink, readBack(t, folder)
	}
}

func stream(spec string, variable **os.File) subject {
	return func(t *testing.T) (sinks.Sink, func() []sinks.Record) {
		folder, before := t.TempDir(), *variable
		var err error
		*variable, err = os.Create(filepath.Join(folder, "stream"))
		must(t, err)
		t.Cleanup(func() { _ = (*variable).Close(); *variable = before })
		sink, err := sinks.Open(spec)
		must(t, err)
		return sink, readBack(t, folder)
	}
}

var registered *sinks.Memory

func init() {
	sinks.Register("Kept", func(target *url.URL) (sinks.Sink, error) {
		if target.String() != "kept://host/path?own=1" {
			return nil, fmt.Errorf("got %s", target)
		}
		return registered, nil
	})
}

var subjects = map[string]subject{
	"text": file("run.log"), "json": file("run.jsonl"), "binary": file("run.hlog"),
	"rotating": file("run.hlog?max_size=5KB&compress=true"),
	"stdout":   stream("stdout", &os.Stdout), "stderr_json": stream("stderr?format=json", &os.Stderr),
	"memory": func(*testing.T) (sinks.Sink, func() []sinks.Record) {
		memory := new(sinks.Memory)
		return memory, memory.Records
	},
	"scheme": func(t *testing.T) (sinks.Sink, func() []sinks.Record) {
		registered = new(sinks.Memory)
		sink, err := sinks.Open("kept://host/path?channels=solver&own=1")
		must(t, err)
		return sink, registered.Records
	},
	"zap": func(*testing.T) (sinks.Sink, func() []sinks.Record) {
		core, observed := observer.New(zapcore.DebugLevel - 1)
		return sinks.Zap(core), func() (records []sinks.Record) {
			for _, e := range observed.All() {
				level := slices.Index([]zapcore.Level{-2, zap.DebugLevel, zap.InfoLevel, zap.WarnLevel, zap.ErrorLevel, zap.FatalLevel}, e.Level)
				records = append(records, sinks.Record{
					Time: e.Time, Level: sinks.Level(level), Channel: e.LoggerName, Rank: int(e.Context[0].Integer), Thread: int(e.Context[3].Integer),
					File: e.Caller.File, Line: e.Caller.Line, Message: e.Message, Fields: e.Context[4:],
				})
			}
			return records
		}
	},
}

func sample(count int, message string) []sinks.Record {
	records := make([]sinks.Record, count)
	for i := range records {
		records[i] = sinks.Record{
			Time: time.Unix(1.8e9, int64(i)*1000), Level: sinks.Level(i % 6), Channel: "solver.time", Rank: 2, Thread: 30 + i%2, File: "a.c", Line: 7,
			Message: message, Fields: []zap.Field{zap.Int("i", i), zap.Float64("x", 0.5), zap.Bool("b", true), zap.String("s", "a \"b\"\n")},
		}
	}
	return records
}

// describe gives what every sink must keep.
func describe(records []sinks.Record) (lines []string) {
	for _, r := range records {
		fields := zapcore.NewMapObjectEncoder()
		for _, field := range r.Fields {
			field.AddTo(fields)
		}
		text, _ := json.Marshal(fields.Fields)
		lines = append(lines, fmt.Sprintln(r.Time.UnixMicro(), r.Level, r.Channel, r.Rank, r.Thread, r.File, r.Line, r.Message, string(text)))
	}
	return lines
}

func TestConformance(t *testing.T) {
	for name, open := range subjects {
		for situation, records := range map[string][]sinks.Record{
			"nothing": nil, "many_records_keep_order_and_content": sample(3000, "step"), "empty_message": sample(6, ""),
			"two_lines": sample(6, "é\n[not] a record"), "largest_record": sample(2, strings.Repeat("x", 256<<10-100)),
		} {
			t.Run(name+"/"+situation, func(t *testing.T) {
				sink, arrived := open(t)
				check := func(when string, want []sinks.Record) {
					if got := describe(arrived()); !slices.Equal(got, describe(want)) {
						t.Fatalf("%s: %d of %d records, or others: %.300q", when, len(got), len(want), got)
					}
				}
				half := len(records) / 2
				must(t, sink.Write(nil))
				must(t, sink.Write(records[:half]))
				must(t, sink.Flush())
				check("after Flush", records[:half])
				must(t, sink.Write(records[half:]))
				must(t, sink.Close())
				check("after Close", records)
			})
		}
	}
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	for spec, want := range map[string]string{"nope://x": `unknown scheme "nope" (choose stdout, stderr, a path, kept)`, "a,b": "2 outputs", "stdout?x=1": "option x"} {
		if _, err := sinks.Open(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", spec, err, want)
		}
	}
}
