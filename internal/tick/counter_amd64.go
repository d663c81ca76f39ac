//go:build linux

package tick

const counterSource = "tsc"

// Counter reads the processor's counter.
func Counter() uint64
