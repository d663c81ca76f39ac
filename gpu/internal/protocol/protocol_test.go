package protocol

import (
	"strings"
	"testing"
)

// The header is pasted into a kernel's source, whose compiler has no files to include.
func TestHeaderStandsAlone(t *testing.T) {
	if !strings.Contains(Header, "HPCLOG_DEVICE_LAYOUT_") || strings.Contains(Header, `#include "`) || !strings.HasSuffix(Header, "\n") {
		t.Errorf("the header cannot be pasted:\n%s", Header)
	}
}
