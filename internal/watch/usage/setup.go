//go:build linux

package usage

import (
	"cmp"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// describeSetup goes by the control groups of the waiter, since a short program may be gone already.
func describeSetup(news *drain.News, l *limits, m *meter) record.Event {
	origin, memory := news.Origin, sys.ReadMemoryLimit("/", m.waiter)
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(strings.TrimSpace(settings.Lookup(origin.Setup, name)), 10, 64)
		return n
	}
	var held int64
	if origin.Job.Batch {
		held = number("SLURM_CPUS_ON_NODE")
	}
	return ownEvent(record.KindSetup, "set-up",
		record.String(record.DirKey, origin.Secrets.Hide(origin.Dir)), record.String(record.ModelKey, cpuModel()),
		record.Int(record.CPUsKey, allowedCPUs(m.waiter)), record.Int(record.HeldCPUsKey, held),
		record.Int(record.SiblingsKey, countCPUs("/sys/devices/system/cpu/cpu0/topology/thread_siblings_list")), record.Int(record.QuotaKey, m.quota.millicores),
		record.Int(record.LimitBytesKey, int64(memory.Bytes)), record.Bool(record.OfGroupKey, memory.OfGroup),
		record.Int(record.DeadlineKey, number("SLURM_JOB_END_TIME")), record.String(record.LimitsKey, l.String()),
		record.String(record.VariablesKey, strings.Join(origin.Setup, "\n")),
		record.String(record.CapturedKey, capturedStreams(news.Config)), record.String(record.LibrariesKey, describeLibraries(origin)))
}

// capturedStreams lets a reader tell a stream that stayed empty from one that was not captured.
func capturedStreams(config *settings.Config) string {
	var streams []string
	for number, mode := range config.Capture {
		if mode == settings.Written {
			streams = append(streams, settings.CaptureChannels[number])
		}
	}
	return strings.TrimSpace(strings.Join(streams, " "))
}

func cpuModel() string {
	proc, _ := procfs.NewDefaultFS()
	if all, _ := proc.CPUInfo(); len(all) > 0 {
		return all[0].ModelName
	}
	return ""
}

// countCPUs reads a list such as 0-3,8.
func countCPUs(file string) int {
	text, _ := os.ReadFile(file)
	cpus, _ := settings.ParseRanks(string(text))
	return cpus.Len()
}

// allowedCPUs counts those to which the job could bind its ranks.
func allowedCPUs(proc string) int {
	for _, folder := range sys.GroupsOf("/", proc, "cpuset").Folders {
		if count := cmp.Or(countCPUs(path.Join(folder, "cpuset.cpus.effective")), countCPUs(path.Join(folder, "cpuset.effective_cpus"))); count > 0 {
			return count
		}
	}
	return countCPUs("/sys/devices/system/cpu/online")
}
