//go:build linux

// Package dl calls the system's dynamic loader without cgo, and diagnoses its failures.
package dl

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/elf/elfdeps"
	"github.com/hpclog/hpclog/internal/sys"
)

// Handle is an open library.
type Handle uintptr

// turns limits how many threads block on the loader's global lock. It is not a mutex,
// which would deadlock if a library's constructor loaded another library through Go.
var turns = make(chan struct{}, 16)

// onOneThread runs call on one OS thread, since dlerror's text is per thread.
func onOneThread(call func()) {
	turns <- struct{}{}
	runtime.LockOSThread()
	defer func() {
		runtime.UnlockOSThread()
		<-turns
	}()
	call()
}

// Open binds all symbols at once, so that a missing one shows now and not in
// mid-run. Its error is the loader's own text.
func Open(name string) (h Handle, err error) {
	onOneThread(func() {
		var raw uintptr
		raw, err = purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
		h = Handle(raw)
	})
	return h, err
}

// Symbol returns an address.
func (h Handle) Symbol(name string) (address uintptr, err error) {
	onOneThread(func() { address, err = purego.Dlsym(uintptr(h), name) })
	return address, err
}

// Bind makes *function call the C function of that name.
func Bind[F any](h interface{ Symbol(string) (uintptr, error) }, name string, function *F) error {
	address, err := h.Symbol(name)
	if err == nil {
		purego.RegisterFunc(function, address)
	}
	return err
}

// Close calls dlclose.
func (h Handle) Close() (err error) {
	onOneThread(func() { err = purego.Dlclose(uintptr(h)) })
	return err
}

type linkMap struct {
	_    uintptr
	name *byte
}

var dlinfo = sync.OnceValue(func() (call func(handle Handle, request int32, result **linkMap) int32) {
	_ = Bind(Handle(purego.RTLD_DEFAULT), "dlinfo", &call) // without dlinfo, Path returns ""
	return call
})

// Path returns the file that the loader chose, or "".
func (h Handle) Path() string {
	const requestLinkMap = 2
	var result *linkMap
	if call := dlinfo(); call == nil || call(h, requestLinkMap, &result) != 0 {
		return ""
	}
	return unix.BytePtrToString(result.name)
}

// self describes this process. LD_LIBRARY_PATH is read at startup, since the
// loader ignores later changes too.
var self = elfdeps.Process{LibraryPath: os.Getenv("LD_LIBRARY_PATH"), Loaded: loaded}

func loaded() (paths []string) {
	text, _ := os.ReadFile("/proc/self/maps")
	for _, m := range sys.ParseMaps(string(text)) {
		if strings.Contains(m.Permissions, "x") && strings.HasPrefix(m.Path, "/") {
			paths = append(paths, m.Path)
		}
	}
	return slices.Compact(paths)
}

// Diagnose explains why Open(name) failed with the error text.
func Diagnose(name, text string) (d elfdeps.Diagnosis) {
	process := self
	process.Executable, _ = os.Executable()
	process.Dir, _ = os.Getwd()
	onOneThread(func() { d = process.Explain(name, text) })
	return d
}
