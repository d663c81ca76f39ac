//go:build linux

package usage

import (
	"fmt"
	"os"
	"path"
	"time"

	"github.com/prometheus/procfs"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// meter sums up what a tree of processes uses.
type meter struct {
	began, lookedAt, until time.Time
	// waiter is hpclog run, which inherits the exact totals once the program has ended. It had waiterHad at first.
	waiter                  string
	total, waiterHad        totals
	resident, peak, swapped int64
	quota                   quota

	// runnable is how long its threads have run or waited for a core, and byThread the same for each at the last look.
	runnable time.Duration
	byThread map[int]time.Duration
	// bound has the CPUs of the threads that were busy at the last look that found any.
	bound settings.Ranks
	// enclosesRanks is set if a launcher is among the processes, whose ranks are not.
	enclosesRanks bool
}

type totals struct{ cpu, read, written, faults int64 }

const tick = int64(10 * time.Millisecond)

// totalsOf includes the children that the process has waited for.
func totalsOf(p procfs.Proc, stat procfs.ProcStat) totals {
	moved, _ := p.IO() // a setuid program shows none
	return totals{tick * (int64(stat.UTime+stat.STime) + int64(stat.CUTime+stat.CSTime)), int64(moved.RChar), int64(moved.WChar), int64(stat.MajFlt + stat.CMajFlt)}
}

func (t totals) plus(other totals, sign int64) totals {
	return totals{t.cpu + sign*other.cpu, t.read + sign*other.read, t.written + sign*other.written, t.faults + sign*other.faults}
}

// raise keeps what a process has used that left the tree without being waited for.
func (t *totals) raise(to totals) {
	*t = totals{max(t.cpu, to.cpu), max(t.read, to.read), max(t.written, to.written), max(t.faults, to.faults)}
}

func (m *meter) waiterTotals() (_ totals, known bool) {
	p, _ := open(m.waiter)
	stat, err := p.Stat()
	return totalsOf(p, stat), err == nil && stat.Comm == settings.WaiterProgram
}

func (m *meter) begin(news *drain.News) {
	waiter := sys.ProcPath(news.Origin.WrapperPID())
	m.began, m.lookedAt, m.waiter, m.quota = news.Origin.Since, news.Origin.Since, waiter, quotaOf(waiter)
	m.waiterHad, _ = m.waiterTotals()
	m.enclosesRanks = news.Origin.Role == record.RoleLauncher
}

func (m *meter) look(tree []procfs.Proc) {
	if len(tree) == 0 {
		return
	}
	var sum totals
	var resident, swapped int64
	var bound settings.Ranks
	now, before := time.Now(), m.byThread
	m.byThread = map[int]time.Duration{}
	for _, p := range tree {
		stat, err := p.Stat()
		if err != nil {
			continue
		}
		sum, resident = sum.plus(totalsOf(p, stat), 1), resident+int64(stat.ResidentMemory())
		m.enclosesRanks = m.enclosesRanks || settings.IsLauncher(stat.Comm) || stat.Comm == settings.WaiterProgram && p.PID != tree[0].PID
		if status, err := p.NewStatus(); err == nil {
			swapped, m.peak = swapped+int64(status.VmSwap), max(m.peak, int64(status.VmHWM))
		}
		threads, _ := procfs.AllThreads(p.PID)
		for _, thread := range threads {
			times, err := thread.Schedstat()
			if err != nil {
				continue
			}
			m.byThread[thread.PID] = time.Duration(times.RunningNanoseconds + times.WaitingNanoseconds)
			more := max(m.byThread[thread.PID]-before[thread.PID], 0)
			if m.runnable += more; more > now.Sub(m.lookedAt)/4 {
				status, _ := thread.NewStatus()
				for _, cpu := range status.CpusAllowedList {
					bound.Add(int(cpu))
				}
			}
		}
	}
	m.total.raise(sum)
	m.lookedAt, m.until, m.resident, m.peak, m.swapped = now, now, resident, max(m.peak, resident), max(m.swapped, swapped)
	if bound.Len() > 0 {
		m.bound = bound
	}
}

func (m *meter) end(news *drain.News) {
	if m.until = news.Time; news.Death == nil {
		return
	}
	m.peak = max(m.peak, int64(news.Death.Memory.PeakBytes))
	if all, known := m.waiterTotals(); known {
		m.total.raise(all.plus(m.waiterHad, -1))
	}
}

func (m *meter) sample() sample {
	return sample{time: m.until, total: m.total, resident: m.resident, peak: m.peak}
}

func (m *meter) event(hasGPU bool, ofNode []record.Field) record.Event {
	lasted, sampled := max(m.until.Sub(m.began), 1), m.lookedAt.Sub(m.began)
	fields := []record.Field{
		record.Int(record.DurationKey, int64(lasted)), record.Int(record.CPUKey, m.total.cpu), record.Int(record.PeakBytesKey, m.peak),
		record.Int(record.ReadKey, m.total.read), record.Int(record.WrittenKey, m.total.written), record.Int(record.FaultsKey, m.total.faults),
		record.Int(record.SwapKey, m.swapped), record.Int(record.ThrottledKey, m.quota.throttled()-m.quota.throttledBefore), record.Bool(record.GPUKey, hasGPU),
	}
	// A look at the start alone would only see the program load.
	if sampled >= lasted/3 && sampled >= time.Second && !m.enclosesRanks {
		fields = append(fields, record.String(record.BoundKey, m.bound.String()), record.Int(record.DemandKey, max(int64(m.runnable/(sampled/1000)), 1)))
	}
	return ownEvent(record.KindUse, fmt.Sprintf("%v of CPU in %v", record.RoundAge(time.Duration(m.total.cpu)), record.RoundAge(lasted)), append(fields, ofNode...)...)
}

// quota is a control group's share of the CPUs. Its zero value is none.
type quota struct {
	folder          string
	millicores      int64
	throttledBefore int64
}

func quotaOf(proc string) quota {
	groups := sys.GroupsOf("/", proc, "cpu")
	folder, millicores := groups.Tightest(func(folder string) uint64 {
		var share, period uint64
		if groups.Old {
			share, period = sys.NumberAfter(path.Join(folder, "cpu.cfs_quota_us"), ""), sys.NumberAfter(path.Join(folder, "cpu.cfs_period_us"), "")
		} else {
			text, _ := os.ReadFile(path.Join(folder, "cpu.max"))
			_, _ = fmt.Sscan(string(text), &share, &period) // "max" leaves both at 0
		}
		return 1000 * share / max(period, 1)
	})
	q := quota{folder: folder, millicores: int64(millicores)}
	q.throttledBefore = q.throttled()
	return q
}

// throttled returns how long the group's threads were held back, summed over the CPUs.
func (q quota) throttled() int64 {
	if q.folder == "" {
		return 0
	}
	file := path.Join(q.folder, "cpu.stat")
	return int64(sys.NumberAfter(file, "throttled_time ") + 1000*sys.NumberAfter(file, "throttled_usec "))
}
