//go:build linux

package serve

import (
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/sys"
)

// memoryWatch follows the process's resident memory, for the report of a kill.
type memoryWatch struct {
	sizes *os.File // the process's statm in /proc; opening it is most of the cost of a look
	limit sys.MemoryLimit
	// The growth is measured from older to newest. That is between one and two growthSpans.
	older, old, newest memorySample
}

type memorySample struct {
	bytes uint64
	at    time.Time
}

const (
	growthSpan = 2 * time.Second
	startUp    = 600 * time.Millisecond // every process grows as it loads
)

func (p *Process) noteMemory(now time.Time) {
	w := &p.memory
	if w.sizes == nil {
		proc := "/proc/self"
		if p.host != nil {
			proc = p.host.proc
			w.limit = sys.ReadMemoryLimit("/", proc)
		}
		w.sizes, _ = os.Open(proc + "/statm")
	}
	var line [64]byte
	n, _ := w.sizes.ReadAt(line[:], 0)
	_, rest, _ := strings.Cut(string(line[:n]), " ")
	resident, _, _ := strings.Cut(rest, " ")
	pages, _ := strconv.ParseUint(resident, 10, 64)
	if pages == 0 {
		return
	}
	before := w.newest.bytes
	w.newest = memorySample{pages * uint64(os.Getpagesize()), now}
	p.warnOfTheLimit(int64(w.newest.bytes - before))
	p.journal.Table.ResidentBytes = w.newest.bytes
	if w.old.bytes == 0 || now.Sub(p.pipeline.Origin().Since) < startUp {
		w.older, w.old = w.newest, w.newest
	} else if now.Sub(w.old.at) > growthSpan {
		w.older, w.old = w.old, w.newest
	}
}

// warnOfTheLimit raises one alarm if the processes come close to their control group's limit. Slurm's OOMKillStep gives no other sign.
func (p *Process) warnOfTheLimit(growth int64) {
	limit := p.memory.limit
	if total := p.node.resident.Add(growth); limit.OfGroup && uint64(total) > limit.Bytes/20*19 && !p.node.wasShortOfMemory.Swap(true) {
		p.node.alarms.raise("memory close to its limit", true)
	}
}

func (p *Process) lastMemory() drain.Memory {
	w := &p.memory
	m := drain.Memory{ResidentBytes: p.journal.Table.ResidentBytes, PeakBytes: uint64(atomic.LoadUint32(&p.control.PeakKiB)) << 10, MemoryLimit: w.limit}
	if seconds := w.newest.at.Sub(w.older.at).Seconds(); seconds > 0 {
		m.BytesPerSecond = int64(float64(int64(w.newest.bytes-w.older.bytes)) / seconds)
	}
	m.OOMKills = 0
	if !p.exited() {
		m.OOMKills = max(w.limit.Again().OOMKills-w.limit.OOMKills, 0)
	}
	return m
}
