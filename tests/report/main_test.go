//go:build linux

// The tests here open the page of hpclog report in Chromium, and some in Firefox too.
package report

import (
	"testing"

	"github.com/hpclog/hpclog/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
