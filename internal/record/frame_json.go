package record

import (
	"encoding/json"
	"strings"
)

// UnmarshalJSON reads a frame even if a tool that rewrote the log has turned 25 into 25.0 or "25".
func (f *Frame) UnmarshalJSON(text []byte) error {
	type plain Frame // which lacks this method
	lenient := struct {
		*plain
		Line    json.RawMessage `json:"line"`
		Repeats json.RawMessage `json:"repeats"`
	}{plain: (*plain)(f)}
	_ = json.Unmarshal(text, &lenient) // the caller has checked the syntax, and a member of the wrong type should cost no other
	number := func(raw json.RawMessage) int { return int(String("", strings.Trim(string(raw), `" `)).Int()) }
	f.Line, f.Repeats = number(lenient.Line), number(lenient.Repeats)
	return nil
}
