package sys

import "path"

// MemoryLimit is the tightest limit on a process's memory: that of a control group, or else the node's memory.
type MemoryLimit struct {
	Bytes   uint64
	OfGroup bool
	// OOMKills counts the processes that the kernel has killed to keep that limit.
	OOMKills int64
	// counter is the file that has OOMKills.
	counter string
}

// ReadMemoryLimit takes the folders that GroupsOf does.
func ReadMemoryLimit(root, proc string) MemoryLimit {
	limit := MemoryLimit{Bytes: NumberAfter(path.Join(root, "proc/meminfo"), "MemTotal:") << 10, counter: path.Join(root, "proc/vmstat")}
	groups, file := GroupsOf(root, proc, "memory"), "memory.max"
	if groups.Old {
		file = "memory.limit_in_bytes"
	}
	if folder, bytes := groups.Tightest(func(folder string) uint64 { return NumberAfter(path.Join(folder, file), "") }); bytes > 0 && bytes < limit.Bytes {
		limit.Bytes, limit.OfGroup, limit.counter = bytes, true, path.Join(folder, "memory.events")
		// Version 2 counts a kill in every group above the victim, and version 1 only in the victim's own.
		if groups.Old {
			limit.counter = path.Join(groups.Folders[0], "memory.oom_control")
		}
	}
	return limit.Again()
}

// Again returns the limit with the current count of kills.
func (l MemoryLimit) Again() MemoryLimit {
	l.OOMKills = int64(NumberAfter(l.counter, "oom_kill "))
	return l
}
