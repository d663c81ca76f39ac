package record

import (
	"encoding/json"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/hpclog/hpclog/internal/record/value"
)

var zapTypes = [...]zapcore.FieldType{
	value.Int:      zapcore.Int64Type,
	value.Uint:     zapcore.Uint64Type,
	value.Float:    zapcore.Float64Type,
	value.Bool:     zapcore.BoolType,
	value.Pointer:  zapcore.UintptrType,
	value.String:   zapcore.StringType,
	value.Duration: zapcore.DurationType,
	value.Float32:  zapcore.Float32Type,
}

// Zap returns the field as a zap field that owns its memory.
func (f Field) Zap() zap.Field {
	if f.Kind == value.JSON {
		return zap.Reflect(f.Key, json.RawMessage(f.Text))
	}
	return zap.Field{Key: f.Key, Type: zapTypes[f.Kind], Integer: int64(f.Number), String: strings.Clone(f.Text)}
}

var zapLevels = [...]zapcore.Level{
	Trace: zapcore.DebugLevel - 1,
	Debug: zapcore.DebugLevel,
	Info:  zapcore.InfoLevel,
	Warn:  zapcore.WarnLevel,
	Error: zapcore.ErrorLevel,
	Fatal: zapcore.FatalLevel,
}

// ZapLevel returns zap's level for l. Trace is one below zap's lowest.
func ZapLevel(l Level) zapcore.Level { return zapLevels[min(l, Fatal)] }

// FromZapLevel returns the highest level that is not above zap's level l.
func FromZapLevel(l zapcore.Level) Level {
	level := Fatal
	for level > Trace && zapLevels[level] > l {
		level--
	}
	return level
}
