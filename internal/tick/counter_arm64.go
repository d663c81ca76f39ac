//go:build linux

package tick

const counterSource = "arch_sys_counter"

// Counter reads the processor's counter.
func Counter() uint64
