package record

import (
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/hpclog/hpclog/internal/record/value"
)

// PlainKinds maps each zap type whose value is stored directly in the field's
// Integer or String to its kind. The other types map to 0.
var PlainKinds = [256]value.Kind{
	zapcore.BoolType:     value.Bool,
	zapcore.DurationType: value.Duration,
	zapcore.Float64Type:  value.Float,
	zapcore.Float32Type:  value.Float32,
	zapcore.Int64Type:    value.Int,
	zapcore.Int32Type:    value.Int,
	zapcore.Int16Type:    value.Int,
	zapcore.Int8Type:     value.Int,
	zapcore.StringType:   value.String,
	zapcore.Uint64Type:   value.Uint,
	zapcore.Uint32Type:   value.Uint,
	zapcore.Uint16Type:   value.Uint,
	zapcore.Uint8Type:    value.Uint,
	zapcore.UintptrType:  value.Pointer,
}

// Captured is a list of zap fields with their marshalers run, so that later
// changes to the caller's data do not show. Objects and arrays become JSON.
type Captured struct {
	fields []Field
	// Once a zap namespace is open, all later fields are encoded as JSON into nested.
	namespace string
	nested    zapcore.Encoder
}

// Clone returns a list that can grow without changing c.
func (c *Captured) Clone() Captured {
	clone := Captured{fields: append([]Field(nil), c.fields...), namespace: c.namespace}
	if c.nested != nil {
		clone.nested = c.nested.Clone()
	}
	return clone
}

// CopyFrom makes c a copy of other, reusing c's slice.
func (c *Captured) CopyFrom(other *Captured) {
	clear(c.fields)
	c.fields, c.namespace, c.nested = append(c.fields[:0], other.fields...), other.namespace, nil
	if other.nested != nil {
		c.nested = other.nested.Clone()
	}
}

// Empty reports whether nothing was added.
func (c *Captured) Empty() bool { return len(c.fields) == 0 && c.nested == nil }

// Add captures fields.
func (c *Captured) Add(fields []zap.Field) {
	for i := range fields {
		field := &fields[i]
		if kind := PlainKinds[field.Type]; kind != 0 && c.nested == nil {
			c.fields = append(c.fields, Field{field.Key, kind, uint64(field.Integer), field.String})
		} else {
			c.addMarshaled(*field)
		}
	}
}

// AddOwn adds a field of hpclog's own to a finished list. Readers go by its
// key, so the program's field of that name gets an underscore at its end.
func (c *Captured) AddOwn(own Field) []Field {
	free := own.Key
	for slices.ContainsFunc(c.fields, func(f Field) bool { return f.Key == free }) {
		free += "_"
	}
	for i := range c.fields {
		if c.fields[i].Key == own.Key {
			c.fields[i].Key = free
		}
	}
	c.fields = append(c.fields, own)
	return c.fields
}

func (c *Captured) addMarshaled(field zap.Field) {
	defer func() {
		// A broken marshaler must not crash the program. The key's suffix "Error" is zap's convention.
		if cause := recover(); cause != nil {
			c.AddString(field.Key+"Error", fmt.Sprint("PANIC=", cause))
		}
	}()
	if c.nested != nil {
		field.AddTo(c.nested)
	} else {
		field.AddTo(c)
	}
}

// Finish closes any namespace and returns the fields.
func (c *Captured) Finish() []Field {
	if c.nested != nil {
		c.fields = append(c.fields, Field{Key: c.namespace, Kind: value.JSON, Text: lastWinsInJSON(objectText(c.nested))})
		c.nested = nil
	}
	return c.fields
}

// Plain returns the fields, and false if a namespace is open.
func (c *Captured) Plain() (fields []Field, plain bool) { return c.fields, c.nested == nil }

// DropRepeats leaves each key once, with its last value, and returns the fields.
func (c *Captured) DropRepeats() []Field {
	for i := range c.fields {
		c.fields[i].Key = cutName(c.fields[i].Key) // long keys may differ only in what a record leaves out
	}
	c.fields = lastWins(c.fields)
	return c.fields
}

// AddMissing adds the fields of a finished list whose keys c lacks. c is finished too.
func (c *Captured) AddMissing(other *Captured) []Field {
	own := c.fields
	for _, field := range other.fields {
		if !slices.ContainsFunc(own, func(f Field) bool { return cutName(f.Key) == field.Key }) {
			c.fields = append(c.fields, field)
		}
	}
	return c.fields
}

var jsonEncoder = zapcore.NewJSONEncoder(zapcore.EncoderConfig{
	SkipLineEnding: true,
	EncodeTime:     zapcore.RFC3339NanoTimeEncoder,
	EncodeDuration: zapcore.StringDurationEncoder,
})

func objectText(encoder zapcore.Encoder) string {
	buffer, _ := encoder.EncodeEntry(zapcore.Entry{}, nil) // the JSON encoder returns no error
	defer buffer.Free()
	return buffer.String()
}

// addJSON adds the one value that encode writes under the empty key.
func (c *Captured) addJSON(key string, encode func(zapcore.Encoder) error) error {
	encoder := jsonEncoder.Clone()
	err := encode(encoder)
	if text, ok := strings.CutPrefix(objectText(encoder), `{"":`); ok {
		c.add(Field{Key: key, Kind: value.JSON, Text: lastWinsInJSON(text[:len(text)-1])})
	}
	return err
}

// add checks for a namespace again, since an inline marshaler may open one and then add more fields.
func (c *Captured) add(field Field) {
	if c.nested != nil {
		field.Zap().AddTo(c.nested)
	} else {
		c.fields = append(c.fields, field)
	}
}

func (c *Captured) addNumber(key string, kind value.Kind, n uint64) {
	c.add(Field{Key: key, Kind: kind, Number: n})
}

// The rest implements zapcore.ObjectEncoder.

func (c *Captured) OpenNamespace(key string) {
	if c.nested != nil {
		c.nested.OpenNamespace(key)
	} else {
		c.namespace, c.nested = key, jsonEncoder.Clone()
	}
}

func (c *Captured) AddArray(key string, v zapcore.ArrayMarshaler) error {
	return c.addJSON(key, func(e zapcore.Encoder) error { return e.AddArray("", v) })
}

func (c *Captured) AddObject(key string, v zapcore.ObjectMarshaler) error {
	return c.addJSON(key, func(e zapcore.Encoder) error { return e.AddObject("", v) })
}

func (c *Captured) AddReflected(key string, v any) error {
	return c.addJSON(key, func(e zapcore.Encoder) error { return e.AddReflected("", v) })
}

func (c *Captured) AddBool(key string, v bool) {
	c.addNumber(key, value.Bool, uint64(zap.Bool(key, v).Integer))
}

func (c *Captured) AddBinary(key string, v []byte) {
	c.AddString(key, base64.StdEncoding.EncodeToString(v))
}

func (c *Captured) AddComplex128(key string, v complex128) {
	c.AddString(key, strings.Trim(strconv.FormatComplex(v, 'g', -1, 128), "()"))
}

func (c *Captured) AddComplex64(key string, v complex64) {
	c.AddString(key, strings.Trim(strconv.FormatComplex(complex128(v), 'g', -1, 64), "()"))
}

func (c *Captured) AddFloat64(key string, v float64) {
	c.addNumber(key, value.Float, math.Float64bits(v))
}

func (c *Captured) AddFloat32(key string, v float32) {
	c.addNumber(key, value.Float32, uint64(math.Float32bits(v)))
}

func (c *Captured) AddDuration(key string, v time.Duration) {
	c.addNumber(key, value.Duration, uint64(v))
}

func (c *Captured) AddString(key, v string)            { c.add(String(key, v)) }
func (c *Captured) AddByteString(key string, v []byte) { c.AddString(key, string(v)) }
func (c *Captured) AddTime(key string, v time.Time)    { c.AddString(key, v.Format(time.RFC3339Nano)) }
func (c *Captured) AddInt(key string, v int)           { c.AddInt64(key, int64(v)) }
func (c *Captured) AddInt64(key string, v int64)       { c.add(Int(key, v)) }
func (c *Captured) AddInt32(key string, v int32)       { c.AddInt64(key, int64(v)) }
func (c *Captured) AddInt16(key string, v int16)       { c.AddInt64(key, int64(v)) }
func (c *Captured) AddInt8(key string, v int8)         { c.AddInt64(key, int64(v)) }
func (c *Captured) AddUint(key string, v uint)         { c.AddUint64(key, uint64(v)) }
func (c *Captured) AddUint64(key string, v uint64)     { c.addNumber(key, value.Uint, v) }
func (c *Captured) AddUint32(key string, v uint32)     { c.AddUint64(key, uint64(v)) }
func (c *Captured) AddUint16(key string, v uint16)     { c.AddUint64(key, uint64(v)) }
func (c *Captured) AddUint8(key string, v uint8)       { c.AddUint64(key, uint64(v)) }
func (c *Captured) AddUintptr(key string, v uintptr)   { c.addNumber(key, value.Pointer, uint64(v)) }
