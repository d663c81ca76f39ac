package record

import (
	"bytes"
	"testing"

	"github.com/hpclog/hpclog/internal/record/value"
)

// A definition comes from memory that the host may have overwritten.
func FuzzParseDefinition(f *testing.F) {
	site, _ := NewSite(Statement{Place: Place{"a", "a.c", "f", 1}, Text: "%d %s", Keys: []Key{{"k", value.Float}}})
	f.Add(site.Definition, []byte("12345678\x01\x00\x00\x00x12345678"))
	f.Fuzz(func(t *testing.T, definition, values []byte) {
		site, err := ParseDefinition(definition)
		if err != nil {
			return
		}
		if again, err := ParseDefinition(site.Definition); err != nil || !bytes.Equal(again.Definition, site.Definition) {
			t.Errorf("%+v reads back as %+v (%v)", site.Statement, again, err)
		}
		if e := (Event{Site: site, Values: values}); e.Values.Measure(site.ValueKinds) >= 0 {
			e.Message()
			e.Field("")
		}
	})
}
