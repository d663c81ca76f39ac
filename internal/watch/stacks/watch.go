//go:build linux && (amd64 || arm64)

package stacks

import (
	"fmt"
	"os"
	"time"

	"github.com/hpclog/hpclog/internal/sys"
)

// usage is what a thread has done so far. A tick is 10 ms.
type usage struct{ userTicks, systemTicks, switches, bytesMoved uint64 }

func readUsage(task string) usage {
	var read, written uint64
	text, _ := os.ReadFile(task + "/io")
	_, _ = fmt.Sscanf(string(text), "rchar: %d\nwchar: %d", &read, &written)
	stat := sys.ReadStat(task)
	return usage{
		stat.Number(sys.StatUserTime), stat.Number(sys.StatSystemTime),
		parseNumber(statusField(task, "nonvoluntary_ctxt_switches")), read + written,
	}
}

// ranOwnCode wants two ticks. /proc rounds down, so a single one may stand for a moment between two long calls.
func (u usage) ranOwnCode(since usage) bool { return u.userTicks >= since.userTicks+2 }

// staysInKernel judges a second in which a thread hardly ran its own code. That also happens to one that
// yields its core while it waits, as in MPI. But such a thread gets little time, or is switched out very often.
func (u usage) staysInKernel(since usage) bool {
	const leastTicks, switchesATick = 3, 30
	ticks := u.systemTicks - since.systemTicks
	return ticks >= leastTicks && u.switches-since.switches < switchesATick*ticks
}

// watch looks at a running thread for a moment. A stop would cut short a transfer that the kernel is busy
// with, and /proc does not say whether it is. So the thread must not stay in the kernel, or move much data.
func watch(task string) thread {
	const least, most, littleData = 30 * time.Millisecond, time.Second, 64 << 10
	for began, first := time.Now(), readUsage(task); ; {
		t, watched := readThread(task), time.Since(began)
		if t.state != "R" {
			return t
		}
		now := readUsage(task)
		if ranOwnCode := now.ranOwnCode(first); watched > least && ranOwnCode || watched > most {
			t.transfers = !ranOwnCode && now.staysInKernel(first) || now.bytesMoved-first.bytesMoved > littleData
			return t
		}
		time.Sleep(max(2*time.Millisecond, watched/10)) // each look may take the thread's core, and so count as a switch
	}
}
