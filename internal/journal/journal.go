//go:build linux

// Package journal is the shared memory between a process and its drain.
//
// A journal is a private folder of mapped files, so a record outlives its
// process once the logging call returns. layout.go defines the files'
// contents. The C library has its own writer, and a test runs both on the same records.
package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// The files of a journal.
const (
	controlFile  = "control"
	tableFile    = "table"
	lockFile     = "lock"
	settingsFile = "settings"
	flightFile   = "flight"
	historyFile  = "history"
	contextsFile = "contexts"
	stacksFile   = "stacks"
	// PanicFile receives what the Go runtime prints when it gives up.
	PanicFile     = "panic"
	ringPrefix    = "ring."
	flightPrefix  = "flight."
	commandPrefix = "command."
)

// Journal is an open journal. One goroutine may drain it while another writes.
type Journal struct {
	Path    string
	ID      Identity
	Control *Control
	// Table is nil until OpenTable or CreateTable succeeds.
	Table *Table

	root    *os.Root
	folder  *os.File
	control *os.File
	lock    *os.File
	memory  []byte // Control and the definitions

	// A Go host's writers and its drain both map rings.
	mappingsMutex sync.Mutex
	mappings      [][]byte
	// ownRings lets the drain find the rings of this process even if their files are removed.
	ownRings map[ringName]ring
}

// Folders lists where journals may be, in order of preference.
func Folders(setting string) []string {
	folders := []string{settings.FirstJournalFolder, settings.SecondJournalFolder}
	if chosen, err := filepath.Abs(settings.Clean(setting)); err == nil && settings.Clean(setting) != "" {
		folders = slices.Insert(slices.DeleteFunc(folders, func(f string) bool { return f == chosen }), 0, chosen)
	}
	return folders
}

// Create opens the journal of a process, or makes it in the first of folders
// that has room. The caller counts as a writer, until Close. If it had to
// pass over a folder, it returns both the journal and that folder's error.
func Create(id Identity, folders []string) (*Journal, error) {
	for _, folder := range folders {
		if j, err := Open(filepath.Join(folder, id.String())); err == nil && j.joinAsWriter() == nil {
			return j, nil
		}
	}
	var problems []error
	for _, folder := range folders {
		j, err := create(folder, id)
		if err == nil {
			return j, errors.Join(problems...)
		}
		problems = append(problems, fmt.Errorf("no journal in %s: %w", folder, err))
	}
	return nil, errors.Join(problems...)
}

func create(folder string, id Identity) (*Journal, error) {
	_ = os.Mkdir(folder, 0o700) // what matters shows below
	if room, err := Room(folder); err != nil {
		return nil, err
	} else if room < MinJournalBytes {
		return nil, unix.ENOSPC
	}
	path := filepath.Join(folder, id.String())
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, errors.Unwrap(err)
	}
	j, err := open(path, os.O_CREATE)
	if err != nil {
		_ = os.Remove(path)
	}
	return j, err
}

// Room returns how many bytes journals may still take in folder.
func Room(folder string) (int64, error) {
	var info unix.Statfs_t
	if err := unix.Statfs(folder, &info); err != nil {
		return 0, err
	}
	if info.Blocks == 0 {
		return DiskReserveBytes, nil // a file system without a limit
	}
	blockBytes := int64(info.Bsize) //nolint:unconvert // 32 bits on some processors
	reserve := int64(info.Blocks) * blockBytes / 4
	if info.Type != unix.TMPFS_MAGIC {
		reserve = min(reserve, DiskReserveBytes)
	}
	return max(int64(info.Bavail)*blockBytes-reserve, 0), nil
}

// VersionError is about a journal that another release of hpclog wrote.
type VersionError struct {
	Path    string
	Version uint32
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("journal %s has version %d, and this hpclog %s knows version %d: use one release for the program's library, hpclog and hpclog-drain",
		e.Path, e.Version, settings.Release, Version)
}

// Open opens an existing journal of the calling user.
func Open(path string) (*Journal, error) { return open(path, 0) }

func open(path string, create int) (_ *Journal, err error) {
	j := &Journal{Path: path, ownRings: map[ringName]ring{}}
	defer func() {
		if err != nil {
			j.Close()
		}
	}()
	var ok bool
	if j.ID, ok = parseIdentity(filepath.Base(path)); !ok {
		return nil, fmt.Errorf("%s is not a journal", path)
	}
	if err := j.openFolder(); err != nil {
		return nil, err
	}
	if j.control, err = j.root.OpenFile(controlFile, os.O_RDWR|create, 0o600); err != nil {
		return nil, err
	}
	if create != 0 {
		// A sweep takes a journal for complete once the file has its size, so the lock comes first.
		if err := cmp.Or(j.joinAsWriter(), allocate(j.control, ControlGrowth)); err != nil {
			_ = j.root.Remove(controlFile)
			return nil, err
		}
	}
	if size(j.control) < ControlGrowth {
		return nil, fmt.Errorf("journal %s: %w", path, fs.ErrNotExist) // it is being made
	}
	if j.memory, err = j.mapFile(j.control, ControlLimit); err != nil {
		return nil, err
	}
	j.Control = (*Control)(unsafe.Pointer(&j.memory[0]))
	if create != 0 && atomic.CompareAndSwapUint32(&j.Control.Version, 0, Version) {
		j.SetGuards()
	}
	// If the guard is broken too, a stray write has changed the number.
	if v := atomic.LoadUint32(&j.Control.Version); v != Version && v != 0 && atomic.LoadUint32(&j.Control.Guard) == Marker {
		return nil, &VersionError{path, v}
	}
	return j, nil
}

// openFolder refuses a link, or a folder that is not the caller's alone, since
// another user could have put it there.
func (j *Journal) openFolder() (err error) {
	if j.folder, err = os.OpenFile(j.Path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0); err != nil {
		return err
	}
	info, err := j.folder.Stat()
	if err != nil {
		return err
	}
	if j.root, err = os.OpenRoot(j.Path); err != nil {
		return err
	}
	again, err := j.root.Stat(".")
	if user, _ := sys.Owner(info); err != nil || !os.SameFile(info, again) || user != os.Geteuid() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s is not a private folder of this user", j.Path)
	}
	return nil
}

// SetGuards writes the values whose loss shows a stray write.
func (j *Journal) SetGuards() {
	atomic.StoreUint32(&j.Control.Version, Version)
	atomic.StoreUint32(&j.Control.Guard, Marker)
	atomic.StoreUint32(&j.Control.EndGuard, Marker)
}

// GuardsHold reports whether both guards are intact. A stray write between them can go unseen.
func (j *Journal) GuardsHold() bool {
	return atomic.LoadUint32(&j.Control.Guard) == Marker && atomic.LoadUint32(&j.Control.EndGuard) == Marker
}

func size(file *os.File) int64 {
	info, err := file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// allocate reserves real space: a page that is only promised ends in SIGBUS
// when the file system is full.
func allocate(file *os.File, bytes int64) error {
	if bytes > fileSizeLimit() {
		return unix.EFBIG
	}
	for {
		if err := unix.Fallocate(int(file.Fd()), 0, 0, bytes); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func fileSizeLimit() int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) != nil {
		return 1 << 62
	}
	return int64(min(limit.Cur, 1<<62))
}

func (j *Journal) mapFile(file *os.File, bytes int64) ([]byte, error) {
	memory, err := unix.Mmap(int(file.Fd()), 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		j.mappingsMutex.Lock()
		defer j.mappingsMutex.Unlock()
		j.mappings = append(j.mappings, memory)
	}
	return memory, err
}

// mapNew maps a file of the journal, after making it if it has another size.
func (j *Journal) mapNew(name string, bytes int64) ([]byte, error) {
	file, err := j.root.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size(file) != bytes {
		if err := errors.Join(file.Truncate(0), allocate(file, bytes)); err != nil {
			return nil, err
		}
	}
	return j.mapFile(file, bytes)
}

// lastingMemory returns memory that outlives the drain. Without room for that, the drain's own has to do.
func (j *Journal) lastingMemory(name string, bytes int) []byte {
	_, err := j.root.Stat(name)
	if room, _ := Room(j.Path); err == nil || room > int64(bytes)+2*int64(j.Table.CommonBytes) {
		if memory, err := j.mapNew(name, int64(bytes)); err == nil {
			return memory
		}
	}
	return make([]byte, bytes)
}

// FlightMemory returns the memory for a Recorder.
func (j *Journal) FlightMemory(bytes int) []byte { return j.lastingMemory(flightFile, bytes) }

// ContextMemory returns the memory for a Recorder of the threads' contexts. It holds some 18,000 changes of one number.
func (j *Journal) ContextMemory() []byte {
	return j.lastingMemory(contextsFile, RecorderBytes(512<<10))
}

// HasContexts reports whether an earlier drain has used that memory.
func (j *Journal) HasContexts() bool {
	_, err := j.root.Stat(contextsFile)
	return err == nil
}

// TickHistory returns the history that the journal's drains keep, one after the other.
func (j *Journal) TickHistory() *sys.TickHistory {
	return (*sys.TickHistory)(unsafe.Pointer(&j.lastingMemory(historyFile, int(unsafe.Sizeof(sys.TickHistory{})))[0]))
}

// OpenFile opens a file in the journal's folder.
func (j *Journal) OpenFile(name string, flags int) (*os.File, error) {
	return j.root.OpenFile(name, flags, 0o600)
}

// Removed reports whether the journal's folder is gone.
func (j *Journal) Removed() bool {
	_, err := j.root.Stat(controlFile)
	return err != nil
}

func (j *Journal) names() []string {
	folder, err := j.root.Open(".")
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0) // below a root, ReadDir would look at each file too
	slices.Sort(names)
	return names
}

// Remove deletes the journal. Its mappings stay usable.
func (j *Journal) Remove() {
	// These go last, in this order, so that a journal half removed still shows that it is
	// finished. Were the lock's file gone sooner, a drain that starts now would make
	// its own, and take the journal for that of a process that died.
	last := []string{controlFile, tableFile, lockFile}
	others := slices.DeleteFunc(j.names(), func(name string) bool { return slices.Contains(last, name) })
	for _, name := range append(others, last...) {
		_ = j.root.Remove(name)
	}
	// If someone else has removed it, the name may be another journal's by now.
	ours, _ := j.folder.Stat()
	if named, err := os.Lstat(j.Path); err == nil && os.SameFile(ours, named) {
		_ = os.RemoveAll(j.Path)
	}
}

// Close unmaps the journal and lets go of its locks.
func (j *Journal) Close() {
	for _, memory := range j.mappings {
		_ = unix.Munmap(memory)
	}
	for _, file := range []*os.File{j.lock, j.control, j.folder} {
		if file != nil {
			_ = file.Close()
		}
	}
	if j.root != nil {
		_ = j.root.Close()
	}
	*j = Journal{Path: j.Path, ID: j.ID}
}
