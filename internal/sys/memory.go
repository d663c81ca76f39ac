package sys

import (
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// MemoryLimit is the tightest limit on a process's memory: that of a control group, or else the node's memory.
type MemoryLimit struct {
	Bytes   uint64
	OfGroup bool
	// OOMKills counts the processes that the kernel has killed to keep that limit.
	OOMKills int64
	// counter is the file that has OOMKills.
	counter string
}

var (
	memoryGroup = regexp.MustCompile(`(?m)^\d+:(?:[\w,]*\bmemory\b[\w,]*):(.*)$`)
	onlyGroup   = regexp.MustCompile(`(?m)^0::(.*)$`)
)

// numberAfter returns the number that follows label at the start of a line of the file, or 0.
func numberAfter(file, label string) uint64 {
	text, _ := os.ReadFile(file)
	_, rest, _ := strings.Cut("\n"+string(text), "\n"+label)
	word, _, _ := strings.Cut(strings.TrimSpace(rest), "\n")
	number, _ := strconv.ParseUint(strings.TrimSuffix(word, " kB"), 10, 64)
	return number
}

// ReadMemoryLimit takes the folder that has proc and sys, and the process's folder in it.
func ReadMemoryLimit(root, proc string) MemoryLimit {
	limit := MemoryLimit{Bytes: numberAfter(path.Join(root, "proc/meminfo"), "MemTotal:") << 10, counter: path.Join(root, "proc/vmstat")}
	groups, _ := os.ReadFile(path.Join(root, proc, "cgroup"))
	match, top, limitFile := memoryGroup.FindSubmatch(groups), "sys/fs/cgroup/memory", "memory.limit_in_bytes"
	// Version 2 counts a kill in every group above the victim, and version 1 only in the victim's own.
	counterFor := func(string) string {
		return path.Join(root, top, path.Clean("/"+string(match[1])), "memory.oom_control")
	}
	if match == nil {
		match, top, limitFile = onlyGroup.FindSubmatch(groups), "sys/fs/cgroup", "memory.max"
		counterFor = func(group string) string { return path.Join(root, top, group, "memory.events") }
	}
	for group, more := "", match != nil; more; more = group != "/" {
		if group == "" {
			group = path.Clean("/" + string(match[1]))
		} else {
			group = path.Dir(group)
		}
		if bytes := numberAfter(path.Join(root, top, group, limitFile), ""); bytes > 0 && bytes < limit.Bytes {
			limit.Bytes, limit.OfGroup, limit.counter = bytes, true, counterFor(group)
		}
	}
	return limit.Again()
}

// Again returns the limit with the current count of kills.
func (l MemoryLimit) Again() MemoryLimit {
	l.OOMKills = int64(numberAfter(l.counter, "oom_kill "))
	return l
}
