//go:build linux && slow

package faults

import "testing"

func TestSlowSIGKILLAtRandomLosesNothing(t *testing.T) { killAtRandom(t, 200) }

func TestSlowDrainThatIsKilledWhileRecordsFlowLosesNothing(t *testing.T) { killDrains(t, 30) }
