package settings

import (
	"fmt"
	"slices"

	"github.com/hpclog/hpclog/internal/record"
)

// Capture is what becomes of the lines that the program writes to one stream.
type Capture uint8

// The ways to capture.
const (
	NotCaptured Capture = iota
	Recorded            // they are written with the flight recorder
	Written             // they are written as they come
)

// CaptureChannels has the channel of each stream, under the stream's number.
var CaptureChannels = [3]string{1: record.StdoutChannel, 2: record.StderrChannel}

// WritesCapture reports whether the user has asked for a stream's lines.
func (c *Config) WritesCapture() bool { return slices.Contains(c.Capture[:], Written) }

func (c *Config) implyCapture() {
	if len(c.Record) > 0 {
		c.Capture[1], c.Capture[2] = Recorded, Recorded
	}
}

func (c *Config) parseCapture(text string) error {
	var chosen [3]Capture
	asked := Written
	if c.Muted {
		asked = Recorded
	}
	for _, word := range words(Lower(text)) {
		switch word {
		case "all", "both", "on", "true", "yes", "1":
			chosen[1], chosen[2] = asked, asked
		case record.StdoutChannel, record.StderrChannel:
			chosen[slices.Index(CaptureChannels[:], word)] = asked
		case "none", "off", "false", "no", "0":
			chosen = [3]Capture{}
		default:
			return fmt.Errorf("unknown stream %q (choose all, stdout, stderr or none)", word)
		}
	}
	c.Capture = chosen
	return nil
}
