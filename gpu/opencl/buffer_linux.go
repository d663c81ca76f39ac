package opencl

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/elf/dl"
)

// Buffer is what the kernels of one device log through. Handles are given as
// uintptr(unsafe.Pointer(handle)).
type Buffer struct {
	// Mem is the cl_mem to pass as HPCLOG_KERNEL_PARAM.
	Mem uintptr

	bytes   uintptr
	release func()
	api     api
}

type api struct {
	create  func(context uintptr, flags uint64, bytes uintptr, memory *byte, code *int32) uintptr
	mapTo   func(queue, buffer uintptr, blocking uint32, flags uint64, from, bytes uintptr, waits uint32, list, event uintptr, code *int32) uintptr
	unmap   func(queue, buffer, mapped uintptr, waits uint32, list, event uintptr) int32
	finish  func(queue uintptr) int32
	release func(buffer uintptr) int32
}

const (
	useHostPointer, mapRead, mapInvalidate = 1 << 3, 1 << 0, 1 << 2
	drainBytes                             = 4096 // the start of the buffer, which the drain writes and the device only reads
)

// NewBuffer makes a buffer in a cl_context. Call it after log.Start.
func NewBuffer(context uintptr) (*Buffer, error) {
	b := new(Buffer)
	library, err := dl.Open("libOpenCL.so.1")
	if err == nil {
		err = errors.Join(dl.Bind(library, "clCreateBuffer", &b.api.create), dl.Bind(library, "clEnqueueMapBuffer", &b.api.mapTo),
			dl.Bind(library, "clEnqueueUnmapMemObject", &b.api.unmap), dl.Bind(library, "clFinish", &b.api.finish),
			dl.Bind(library, "clReleaseMemObject", &b.api.release))
	}
	var memory []byte
	if err == nil {
		memory, b.release, err = core.OpenDevice(-1)
	}
	if err != nil {
		return nil, fmt.Errorf("hpclog: kernels cannot log: %w", err)
	}
	var code int32
	b.bytes = uintptr(len(memory))
	if b.Mem = b.api.create(context, useHostPointer, b.bytes, unsafe.SliceData(memory), &code); code != 0 {
		b.release()
		return nil, Check("clCreateBuffer", code)
	}
	return b, nil
}

// Finish calls clFinish, and then writes out the kernels' records. If the
// device works on a copy of the buffer, its records reach the host only here.
func (b *Buffer) Finish(queue uintptr) error {
	err := Check("clFinish", b.api.finish(queue))
	if err == nil {
		err = b.exchange(queue, mapRead, drainBytes, b.bytes)
	}
	if err == nil {
		err = b.exchange(queue, mapInvalidate, 0, drainBytes)
	}
	if err == nil {
		err = Check("clFinish", b.api.finish(queue))
	}
	return err
}

func (b *Buffer) exchange(queue uintptr, flags uint64, from, to uintptr) error {
	var code int32
	mapped := b.api.mapTo(queue, b.Mem, 1, flags, from, to-from, 0, 0, 0, &code)
	if code != 0 {
		return Check("clEnqueueMapBuffer", code)
	}
	if flags == mapRead {
		core.Flush()
	}
	return Check("clEnqueueUnmapMemObject", b.api.unmap(queue, b.Mem, mapped, 0, 0, 0))
}

// Close releases the buffer. Its kernels must have finished.
func (b *Buffer) Close() error {
	if b.Mem == 0 {
		return nil
	}
	code := b.api.release(b.Mem)
	b.Mem = 0
	b.release()
	return Check("clReleaseMemObject", code)
}
