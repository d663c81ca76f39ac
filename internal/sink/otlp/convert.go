package otlp

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/log"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/sinks"
)

// text replaces invalid UTF-8, since one such byte would make the whole batch fail.
func text(s string) string { return strings.ToValidUTF8(s, "\ufffd") }

func convert(r *sinks.Record) (out log.Record) {
	out.SetTimestamp(r.Time)
	out.SetSeverity(log.SeverityTrace + 4*log.Severity(min(r.Level, sinks.Fatal)))
	out.SetSeverityText(r.Level.String())
	out.SetBody(attribute.StringValue(text(r.Message)))
	all := []attribute.KeyValue{
		attribute.Int("hpclog.rank", r.Rank), attribute.String("host.name", text(r.Host)), attribute.Int("process.pid", r.PID),
		attribute.Int("thread.id", r.Thread), attribute.String("code.file.path", text(r.File)), attribute.Int("code.line.number", r.Line),
	}
	if r.Kind != "" {
		all = append(all, attribute.String("hpclog.kind", text(r.Kind)))
	}
	if r.Function != "" {
		all = append(all, attribute.String("code.function.name", text(r.Function)))
	}
	var captured record.Captured
	captured.Add(r.Fields)
	for _, field := range captured.Finish() {
		key := attribute.Key(text(field.Key))
		for key == "" || slices.ContainsFunc(all, func(kv attribute.KeyValue) bool { return kv.Key == key }) {
			key += "_"
		}
		all = append(all, attribute.KeyValue{Key: key, Value: fieldValue(field)})
	}
	out.AddAttributes(all...)
	return out
}

func rawJSON(field *zap.Field) json.RawMessage {
	if raw, ok := field.Interface.(json.RawMessage); ok && field.Type == zapcore.ReflectType {
		return raw
	}
	return nil
}

func fieldValue(f record.Field) attribute.Value {
	switch {
	case f.Kind == value.String:
		return attribute.StringValue(text(f.Text))
	case f.Kind == value.JSON:
		return jsonValue(gjson.Parse(f.Text))
	case f.Kind == value.Bool:
		return attribute.BoolValue(f.Number != 0)
	case f.Kind == value.Float:
		return attribute.Float64Value(math.Float64frombits(f.Number))
	case f.Kind == value.Float32:
		return attribute.Float64Value(float64(math.Float32frombits(uint32(f.Number))))
	case f.Kind == value.Pointer:
		return attribute.StringValue("0x" + strconv.FormatUint(f.Number, 16))
	case f.Kind == value.Uint && f.Number > math.MaxInt64:
		return attribute.StringValue(strconv.FormatUint(f.Number, 10))
	}
	return attribute.Int64Value(int64(f.Number))
}

func jsonValue(v gjson.Result) attribute.Value {
	var items []attribute.Value
	var members []attribute.KeyValue
	switch {
	case v.IsArray():
		for _, item := range v.Array() {
			items = append(items, jsonValue(item))
		}
		return attribute.SliceValue(items...)
	case v.IsObject():
		for key, member := range v.ForEach {
			members = append(members, attribute.KeyValue{Key: attribute.Key(text(key.Str)), Value: jsonValue(member)})
		}
		return attribute.MapValue(members...)
	case v.IsBool():
		return attribute.BoolValue(v.Bool())
	case v.Type == gjson.String:
		return attribute.StringValue(text(v.Str))
	case v.Type == gjson.Null:
		return attribute.Value{}
	}
	if n, err := strconv.ParseInt(v.Raw, 10, 64); err == nil {
		return attribute.Int64Value(n)
	}
	return attribute.Float64Value(v.Num)
}
