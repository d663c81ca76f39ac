//go:build linux

package sys

const counterSource = "arch_sys_counter"

// Counter reads the processor's counter.
func Counter() uint64
