package sys

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// User returns the caller's id as it is outside a container, in which every user may be root.
var User = sync.OnceValue(func() int {
	user := os.Geteuid()
	ranges, _ := os.ReadFile("/proc/self/uid_map")
	for line := range strings.Lines(string(ranges)) {
		var inside, outside, count int64
		if n, _ := fmt.Sscan(line, &inside, &outside, &count); n == 3 && inside <= int64(user) && int64(user) < inside+count {
			return user + int(outside-inside)
		}
	}
	return user
})

// LockedInodes returns the files on which a process of this node holds an flock. Trying the lock instead could keep a writer from getting it.
func LockedInodes() map[uint64]bool {
	locked := map[uint64]bool{}
	table, _ := os.ReadFile("/proc/locks")
	for _, match := range regexp.MustCompile(`FLOCK .* \w+:\w+:(\d+) `).FindAllSubmatch(table, -1) {
		inode, _ := strconv.ParseUint(string(match[1]), 10, 64)
		locked[inode] = true
	}
	return locked
}
