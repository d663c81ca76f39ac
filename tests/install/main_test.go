//go:build linux

// The tests here are about the project itself: its builds, installations, manual and promises.
package install

import (
	"testing"

	"github.com/hpclog/hpclog/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
