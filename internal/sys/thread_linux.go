package sys

import (
	"runtime"
	"runtime/debug"
	"syscall"
	"unsafe"
)

// In the Go runtime, a goroutine's struct g points to its thread's struct m,
// which holds the kernel's thread id.
const (
	threadOfGoroutine = 6 * unsafe.Sizeof(uintptr(0))
	searchBytes       = 256
)

// idOffset is where an m holds the id, or 0 if that is not known.
var idOffset uintptr

// ThreadID returns the kernel's id of the calling thread.
//
//go:norace
//go:nocheckptr
func ThreadID() int32 {
	if idOffset == 0 {
		return int32(syscall.Gettid())
	}
	return int32(*(*uint64)(unsafe.Add(*(*unsafe.Pointer)(unsafe.Add(goroutine(), threadOfGoroutine)), idOffset)))
}

// CalibrateThreadID makes ThreadID fast: it searches for the id in the structs m of two
// threads, and keeps the offset if both agree. It must not run concurrently with ThreadID.
func CalibrateThreadID() {
	if goroutine() == nil || idOffset != 0 {
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	other := make(chan uintptr)
	go func() {
		runtime.LockOSThread()
		offset := findID()
		runtime.UnlockOSThread()
		other <- offset
	}()
	if offset := findID(); offset == <-other {
		idOffset = offset
	}
}

//go:norace
//go:nocheckptr
func findID() uintptr {
	// A later Go runtime may keep something other than a pointer at this offset, so survive a fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	thread, id := *(*unsafe.Pointer)(unsafe.Add(goroutine(), threadOfGoroutine)), uint64(syscall.Gettid())
	for offset := uintptr(8); offset < searchBytes; offset += 8 {
		if *(*uint64)(unsafe.Add(thread, offset)) == id {
			return offset
		}
	}
	return 0
}
