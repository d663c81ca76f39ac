//go:build linux

// The tests here are about the commands of hpclog.
package commands

import (
	"testing"

	"github.com/hpclog/hpclog/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
