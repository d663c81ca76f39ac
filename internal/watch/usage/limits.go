//go:build linux

package usage

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// rlimits are read with prlimit, since procfs lacks the hard ones.
var rlimits = [...]struct {
	name     string
	resource int
}{
	{record.StackLimit, unix.RLIMIT_STACK}, {record.OpenFiles, unix.RLIMIT_NOFILE}, {record.FileSize, unix.RLIMIT_FSIZE}, {record.LockedMemory, unix.RLIMIT_MEMLOCK},
	{record.Processes, unix.RLIMIT_NPROC}, {record.AddressSpace, unix.RLIMIT_AS}, {record.DataSize, unix.RLIMIT_DATA}, {record.CPUTime, unix.RLIMIT_CPU},
}

// errorSigns are the errors that come from a limit alone. A program that does not check for them crashes with one still in errno.
var errorSigns = map[syscall.Errno]string{
	unix.EMFILE: record.OpenFiles, unix.EFBIG: record.FileSize, unix.ENOMEM: record.AddressSpace, unix.ENOSPC: record.Disk, unix.EDQUOT: record.DiskQuota,
}

// limits has one process's limits as they were last seen, and the signs that it has hit one.
type limits struct {
	values [len(rlimits)]unix.Rlimit
	known  bool
	// pids is the control group with the tightest limit on processes, and refusals how often that had refused one at first.
	pids               string
	mostPIDs, refusals uint64
	// last is the latest fault or exit, if that is not reported yet.
	last    record.Event
	written []record.Field
}

// read takes the limits of its hpclog run for a process that was gone before the first look.
func (l *limits) read(news *drain.News) {
	if news.Proc != "" {
		l.readOf(news.Origin.PID)
	}
	if !l.known {
		l.readOf(news.Origin.WrapperPID())
	}
}

func (l *limits) readOf(pid int) {
	if !l.known {
		l.pids, l.mostPIDs = sys.GroupsOf("/", sys.ProcPath(pid), "pids").Tightest(func(folder string) uint64 { return sys.NumberAfter(path.Join(folder, "pids.max"), "") })
		l.refusals = l.countRefusals()
	}
	for i, r := range rlimits {
		l.known = unix.Prlimit(pid, r.resource, nil, &l.values[i]) == nil || l.known
	}
}

func (l *limits) countRefusals() uint64 {
	if l.pids == "" {
		return 0
	}
	return sys.NumberAfter(path.Join(l.pids, "pids.events"), "max ")
}

func (l *limits) soft(name string) uint64 {
	for i, r := range rlimits {
		if r.name == name && l.known {
			return l.values[i].Cur
		}
	}
	return unix.RLIM_INFINITY
}

func (l *limits) see(e *record.Event) {
	if e.Field(record.LastErrorKey).Key != "" && (l.last.Site == nil || e.Field(record.InHandlerKey).Number == 0 && e.Site.Kind != record.KindLeaving) {
		l.last = *e
	}
}

// fields leaves out what is unlimited.
func (l *limits) fields() (fields []record.Field) {
	for i, r := range rlimits {
		if v := l.values[i]; l.known && v.Cur != unix.RLIM_INFINITY {
			if fields = append(fields, record.Int(r.name, int64(v.Cur))); v.Max != unix.RLIM_INFINITY {
				fields = append(fields, record.Int(r.name+record.Hard, int64(v.Max)))
			}
		}
	}
	if l.mostPIDs > 0 {
		fields = append(fields, record.Int(record.GroupProcesses, int64(l.mostPIDs)))
	}
	if info := new(unix.Sysinfo_t); unix.Sysinfo(info) == nil {
		fields = append(fields, record.Int(record.NodeMemory, int64(info.Totalram)*int64(info.Unit)))
	}
	if room := roomIn("/dev/shm"); room.size > 0 {
		fields = append(fields, record.Int(record.SharedMemory, room.size))
	}
	return fields
}

func (l *limits) String() string {
	var words []string
	for _, field := range l.fields() {
		if !strings.HasSuffix(field.Key, record.Hard) {
			words = append(words, fmt.Sprintf("%s=%d", field.Key, field.Int()))
		}
	}
	return strings.Join(words, " ")
}

// news returns the limits unless they are written already, and what has run out. It is for a process that fails, or may be killed.
func (l *limits) news(news *drain.News) (events []record.Event) {
	if fields := l.fields(); !slices.Equal(fields, l.written) {
		l.written, events = fields, append(events, record.NewOfKind(record.KindLimits, record.OwnPlace(record.OwnChannel), record.Info, "limits", fields...))
	}
	exhausted := func(resource string, fields ...record.Field) {
		events = append(events, ownEvent(record.KindExhausted, "it has run out of "+resource, append(fields, record.String(record.ResourceKey, resource))...))
	}
	if l.countRefusals() > l.refusals {
		exhausted(record.GroupProcesses)
	}
	if roomIn("/dev/shm").isFull() {
		exhausted(record.SharedMemory)
	}
	if death := news.Death; death != nil && death.Memory.OfGroup && death.Memory.OOMKills > 0 && (death.Status == nil || death.Status.Signal() == syscall.SIGKILL) {
		exhausted(record.GroupMemory, record.Int(record.BytesKey, int64(death.Memory.Bytes)))
	}
	if l.last.Site == nil {
		return events
	}
	p, _ := open(news.Proc)
	stat, _ := p.Stat()
	const threadBytes = 16 << 20 // a thread's stack, and a little more
	lastError := syscall.Errno(l.last.Field(record.LastErrorKey).Int())
	if resource, needed := l.overflow(p, stat.StartStack); resource != "" {
		exhausted(resource, record.Int(record.BytesKey, needed))
	} else if stat.VSize > 0 && uint64(stat.VSize)+threadBytes > l.soft(record.AddressSpace) {
		exhausted(record.AddressSpace, record.Int(record.BytesKey, int64(stat.VSize)))
	} else if resource := errorSigns[lastError]; resource != "" {
		exhausted(resource)
	}
	l.last = record.Event{}
	return events
}

// overflow returns the stack that the last fault has overrun, or "". For the main thread it also returns how deep that was.
func (l *limits) overflow(p procfs.Proc, top uint64) (resource string, needed int64) {
	const page, arguments = 4 << 10, 256 << 10 // those are above the top, and count too
	e := &l.last
	address, pointer, limit := e.Field(record.AddressKey).Number, e.Field(record.StackKey).Number, l.soft(record.StackLimit)
	// Further above the pointer, it may be an index that has run past an array. Then the pointer is still in a stack.
	isNear := int64(address-pointer) > -page && int64(address-pointer) < 512
	isOutside := func() bool {
		mappings, _ := p.ProcMaps()
		return address > pointer && address-pointer < 1<<30 && len(mappings) > 0 && !slices.ContainsFunc(mappings, func(m *procfs.ProcMap) bool {
			return uint64(m.StartAddr) <= pointer && pointer < uint64(m.EndAddr) && m.Perms.Write
		})
	}
	switch isMain := int(e.Thread) == e.Process.PID; {
	case syscall.Signal(e.Field(record.SignalKey).Int()) != syscall.SIGSEGV || int32(e.Field(record.CodeKey).Number) <= 0:
	case !isMain && (isNear || isOutside()):
		return record.ThreadStack, 0
	case isMain && top == 0 && isNear:
		return record.StackLimit, 0
	case isMain && pointer < top && top-pointer < 1<<40 && top-pointer+arguments > limit && address+page > pointer && address < top:
		return record.StackLimit, int64(top - pointer)
	}
	return "", 0
}
