package record

import (
	"encoding/json"
	"strings"

	"github.com/hpclog/hpclog/internal/record/value"
)

// Frame is one call of a crash's backtrace. The field FramesKey lists them
// innermost first. Unknown members are omitted.
type Frame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Module   string `json:"module,omitempty"`
	// Address is relative to Module, as addr2line takes it. Without a Module it is an address in the process.
	Address string `json:"address,omitempty"`
	Inlined bool   `json:"inlined,omitempty"` // the call was inlined into the next frame
	// Repeats counts the equal frames that follow and are not listed.
	Repeats int `json:"repeats,omitempty"`
}

// FramesField returns frames as a field.
func FramesField(frames []Frame) Field {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // C++ names are full of angle brackets
	_ = encoder.Encode(frames)   // encoding strings and numbers cannot fail
	return Field{Key: FramesKey, Kind: value.JSON, Text: strings.TrimSpace(text.String())}
}
