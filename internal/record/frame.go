package record

import (
	"encoding/json"
	"strings"

	"github.com/hpclog/hpclog/internal/record/value"
)

// Frame is one call in the field FramesKey of a crash, innermost first. What is not known is left out.
type Frame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Module   string `json:"module,omitempty"`
	// Address is within Module, as addr2line takes it, or else in the process.
	Address string `json:"address,omitempty"`
	Inlined bool   `json:"inlined,omitempty"` // into the next frame
	// Repeats counts the equal frames that follow and are not listed.
	Repeats int `json:"repeats,omitempty"`
}

// FramesField returns frames as a field.
func FramesField(frames []Frame) Field {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // C++ names are full of angle brackets
	_ = encoder.Encode(frames)   // strings and numbers cannot fail
	return Field{Key: FramesKey, Kind: value.JSON, Text: strings.TrimSpace(text.String())}
}
