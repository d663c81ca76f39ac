//go:build linux

// Command backends picks the best backend that this machine has, and allocates
// a buffer on it. It needs no cgo.
//
//	AF_TRACE=unified,mem ./backends
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/hpclog/hpclog/channels/mem"
	"github.com/hpclog/hpclog/channels/unified"
	"github.com/hpclog/hpclog/log"
)

const bufferBytes = 4096

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	defer log.Close() // which reports what is still allocated
	library, err := unified.Load(nil)
	if err != nil {
		return err
	}
	fmt.Println("running on", library.Backend())
	return map[string]func(*unified.Library) error{"CUDA": useCUDA, "OpenCL": useOpenCL, "CPU": useCPU}[library.Backend()](library)
}

func useCUDA(library *unified.Library) error {
	var (
		retain   func(context *uintptr, device int32) int32
		makeOurs func(context uintptr) int32
		allocate func(buffer *uintptr, bytes uintptr) int32
		free     func(buffer uintptr) int32
	)
	if err := errors.Join(unified.Bind(library, "cuDevicePrimaryCtxRetain", &retain), unified.Bind(library, "cuCtxSetCurrent", &makeOurs),
		unified.Bind(library, "cuMemAlloc_v2", &allocate), unified.Bind(library, "cuMemFree_v2", &free)); err != nil {
		return err
	}
	runtime.LockOSThread() // a context belongs to a thread
	var context, buffer uintptr
	if retain(&context, 0) != 0 || makeOurs(context) != 0 {
		return errors.New("no CUDA context")
	}
	allocate(&buffer, bufferBytes)
	mem.Allocated(mem.Device(0), buffer, bufferBytes)
	mem.Freed(mem.Device(0), buffer)
	free(buffer)
	return nil
}

func useOpenCL(library *unified.Library) error {
	var (
		getPlatforms  func(room uint32, platforms *uintptr, count *uint32) int32
		createContext func(properties *[3]uintptr, kinds uint64, notify, data uintptr, status *int32) uintptr
		createBuffer  func(context uintptr, flags uint64, bytes, host uintptr, status *int32) uintptr
		release       func(buffer uintptr) int32
	)
	if err := errors.Join(unified.Bind(library, "clGetPlatformIDs", &getPlatforms), unified.Bind(library, "clCreateContextFromType", &createContext),
		unified.Bind(library, "clCreateBuffer", &createBuffer), unified.Bind(library, "clReleaseMemObject", &release)); err != nil {
		return err
	}
	const contextPlatform, allKinds, readWrite = 0x1084, 0xffffffff, 1
	properties, status := [3]uintptr{contextPlatform}, int32(0)
	getPlatforms(1, &properties[1], nil)
	context := createContext(&properties, allKinds, 0, 0, &status)
	if status != 0 {
		return fmt.Errorf("clCreateContextFromType failed with %d", status)
	}
	buffer := createBuffer(context, readWrite, bufferBytes, 0, &status)
	mem.Allocated(mem.Device(0), buffer, bufferBytes)
	mem.Freed(mem.Device(0), buffer)
	release(buffer)
	return nil
}

func useCPU(library *unified.Library) error {
	var (
		allocate func(bytes uintptr) uintptr
		free     func(buffer uintptr)
	)
	if err := errors.Join(unified.Bind(library, "malloc", &allocate), unified.Bind(library, "free", &free)); err != nil {
		return err
	}
	buffer := allocate(bufferBytes)
	mem.Allocated(mem.Host, buffer, bufferBytes)
	mem.Freed(mem.Host, buffer)
	free(buffer)
	return nil
}
