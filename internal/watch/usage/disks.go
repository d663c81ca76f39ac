//go:build linux

package usage

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// room is the size of a file system or of a quota on it, and what is left. Its zero value is not known.
type room struct {
	size, left int64
	isQuota    bool
}

// isFull allows for the few blocks that some file systems never give out.
func (r room) isFull() bool { return r.size > 0 && r.left <= min(256<<10, r.size/1000) }

func roomIn(folder string) room {
	var info unix.Statfs_t
	if unix.Statfs(folder, &info) != nil || info.Flags&unix.ST_RDONLY != 0 {
		return room{}
	}
	disk := room{size: int64(info.Blocks) * int64(info.Frsize), left: int64(info.Bavail) * int64(info.Frsize)} //nolint:unconvert // the types differ between processors
	if os.Geteuid() == 0 {
		disk.left = int64(info.Bfree) * int64(info.Frsize) //nolint:unconvert // as above
		return disk
	}
	for kind, id := range []int{os.Geteuid(), os.Getegid()} {
		if quota := quotaIn(folder, kind, id); quota.isFull() && !disk.isFull() {
			return quota
		}
	}
	return disk
}

// quotaIn takes kind 0 for a user, and 1 for a group. Network file systems do not answer.
func quotaIn(folder string, kind, id int) room {
	const getQuota, blockBytes = 0x800007, 1024
	var q struct{ hardBlocks, softBlocks, usedBytes, _, _, _, graceEnds, _, _ int64 }
	fd, err := unix.Open(folder, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return room{}
	}
	defer func() { _ = unix.Close(fd) }()
	_, _, _ = unix.Syscall6(unix.SYS_QUOTACTL_FD, uintptr(fd), uintptr(getQuota<<8|uint32(kind)), uintptr(id), uintptr(unsafe.Pointer(&q)), 0, 0) // q stays 0 without a quota
	if q.graceEnds != 0 && q.graceEnds < time.Now().Unix() {
		q.hardBlocks = q.softBlocks
	}
	return room{q.hardBlocks * blockBytes, q.hardBlocks*blockBytes - q.usedBytes, true}
}

// disks spares a file server the same question from every rank of a node, and a rank the wait for one that stands still.
type disks struct {
	mutex   sync.Mutex
	answers map[string]*answer
	warned  sync.Once
}

type answer struct {
	room
	asked time.Time
	given chan struct{}
}

// roomIn takes an answer that was asked for after a time.
func (d *disks) roomIn(folder string, after time.Time) room {
	const patience, mostFolders = 500 * time.Millisecond, 1024
	d.mutex.Lock()
	a := d.answers[folder]
	if a == nil || a.asked.Before(after) && a.isGiven() {
		if d.answers == nil || len(d.answers) == mostFolders {
			d.answers = map[string]*answer{}
		}
		a = &answer{asked: time.Now(), given: make(chan struct{})}
		d.answers[folder] = a
		go func() {
			a.room = roomIn(folder)
			close(a.given)
		}()
	}
	d.mutex.Unlock()
	select {
	case <-a.given:
	case <-time.After(time.Until(a.asked.Add(patience))):
	}
	if !a.isGiven() {
		return room{}
	}
	return a.room
}

func (a *answer) isGiven() bool {
	select {
	case <-a.given:
		return true
	default:
		return false
	}
}

// files follows those that a tree of processes has open for writing.
type files struct {
	open     []string // at the last look
	lookedAt time.Time
	hasGPU   bool
	reported []string // folders
}

// look reports a file that has changed since the last look, if its disk is full. A write that fails also changes a file's time.
func (f *files) look(tree []procfs.Proc, news *drain.News, d *disks) (events []record.Event) {
	const mostReports, coarseClock = 4, 2 * time.Second
	now, byFolder := time.Now(), map[string][]string{news.Origin.Dir: nil}
	fresh, since := now.Add(-500*time.Millisecond), news.Origin.Since.Add(-20*time.Millisecond)
	if news.Occasion != drain.Tick {
		fresh = now.Add(-5 * time.Millisecond)
	}
	if earliest := f.lookedAt.Add(-coarseClock); earliest.After(since) {
		since = earliest
	}
	before := f.open
	f.open, f.lookedAt = f.list(tree), now
	for _, path := range slices.Concat(f.open, before) {
		byFolder[filepath.Dir(path)] = append(byFolder[filepath.Dir(path)], path)
	}
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		if slices.Contains(f.reported, folder) || len(f.reported) == mostReports {
			continue
		}
		r := d.roomIn(folder, fresh)
		if !r.isFull() {
			continue
		}
		paths := byFolder[folder]
		if folder == news.Origin.Dir && news.Config.LogFolder() != folder { // a file may have been opened and closed between two looks
			paths = append(paths, firstFilesIn(folder)...)
		}
		if at := slices.IndexFunc(paths, func(path string) bool { return hasChanged(path, since) }); at >= 0 {
			f.reported, events = append(f.reported, folder), append(events, d.describe(paths[at], r, news))
		}
	}
	return events
}

func (f *files) list(tree []procfs.Proc) (paths []string) {
	const mostDescriptors, mostFiles = 1024, 64
	for _, p := range tree {
		descriptors, _ := p.FileDescriptors()
		for _, fd := range descriptors[:min(len(descriptors), mostDescriptors)] {
			link := fmt.Sprintf("/proc/%d/fd/%d", p.PID, fd)
			path, _ := os.Readlink(link)
			begins := func(prefixes ...string) bool {
				return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
			}
			f.hasGPU = f.hasGPU || begins("/dev/nvidia", "/dev/kfd", "/dev/dri/")
			if !begins("/") || begins("/dev/", "/proc/", "/sys/", "/memfd:") && !begins("/dev/shm/") || len(paths) == mostFiles {
				continue
			}
			// The link has the permissions with which the file was opened.
			if info, err := os.Lstat(link); err == nil && info.Mode()&0o200 != 0 {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func firstFilesIn(folder string) (paths []string) {
	const most = 1000
	if opened, err := os.Open(folder); err == nil {
		defer opened.Close()
		names, _ := opened.Readdirnames(most)
		for _, name := range names {
			if info, err := os.Lstat(filepath.Join(folder, name)); err == nil && isOwn(info) {
				paths = append(paths, filepath.Join(folder, name))
			}
		}
	}
	return paths
}

func isOwn(info fs.FileInfo) bool {
	user, _ := sys.Owner(info)
	return user == os.Geteuid()
}

func hasChanged(path string, since time.Time) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.ModTime().After(since)
}

// describe makes the node's first a warning if the log's disk is full too, so that it shows on stderr at least.
func (d *disks) describe(path string, r room, news *drain.News) record.Event {
	resource := record.Disk
	path = news.Origin.Secrets.Hide(path)
	if r.isQuota {
		resource = record.DiskQuota
	}
	e := ownEvent(record.KindExhausted, fmt.Sprintf("the %s under %s is full", resource, path),
		record.String(record.ResourceKey, resource), record.String(record.PathKey, path), record.Int(record.BytesKey, r.size))
	if d.roomIn(news.Config.LogFolder(), time.Now()).isFull() {
		d.warned.Do(func() { e.Level = record.Warn })
	}
	return e
}
