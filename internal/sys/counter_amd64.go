//go:build linux

package sys

const counterSource = "tsc"

// Counter reads the processor's counter.
func Counter() uint64
