//go:build linux

// The tests here are about crashes, kills, full disks and other trouble.
package faults

import (
	"testing"

	"github.com/hpclog/hpclog/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
