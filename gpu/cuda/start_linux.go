package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/elf/dl"
)

type driver struct {
	device    func(device *int32) int32
	register  func(memory *byte, bytes uintptr, flags uint32) int32
	address   func(address *uint64, memory *byte, flags uint32) int32
	global    func(address *uint64, bytes *uintptr, module uintptr, name string) int32
	attribute func(answer *uint32, attribute int32, memory *byte) int32
	copyTo    func(address uint64, from *uint64, bytes uintptr) int32
}

// Start lets the kernels of a CUmodule log, which was compiled with
// hpclog_cuda.cuh. Call it after log.Start, with the module's context current.
// Kernels that are linked into the program use hpclog_cuda_start.
func Start(module uintptr) error {
	const portableAndMapped, memoryType = 1 | 2, 2
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var cu driver
	library, err := dl.Open("libcuda.so.1")
	if err == nil {
		err = errors.Join(dl.Bind(library, "cuCtxGetDevice", &cu.device), dl.Bind(library, "cuMemHostRegister_v2", &cu.register),
			dl.Bind(library, "cuMemHostGetDevicePointer_v2", &cu.address), dl.Bind(library, "cuModuleGetGlobal_v2", &cu.global),
			dl.Bind(library, "cuMemcpyHtoD_v2", &cu.copyTo), dl.Bind(library, "cuPointerGetAttribute", &cu.attribute))
	}
	if err != nil {
		return fmt.Errorf("hpclog: kernels cannot log: %w", err)
	}
	var device int32
	if err := Check("cuCtxGetDevice", cu.device(&device)); err != nil {
		return err
	}
	memory, _, err := core.OpenDevice(int(device))
	if err != nil {
		return fmt.Errorf("hpclog: kernels cannot log: %w", err)
	}
	// Register the memory only once: a second time would fail, and the CUDA layer would log that as an error.
	if cu.attribute(new(uint32), memoryType, &memory[0]) != 0 {
		if err := Check("cuMemHostRegister", cu.register(&memory[0], uintptr(len(memory)), portableAndMapped)); err != nil {
			return err
		}
	}
	var words, variable uint64
	if err := Check("cuMemHostGetDevicePointer", cu.address(&words, &memory[0], 0)); err != nil {
		return err
	}
	if err := Check("cuModuleGetGlobal", cu.global(&variable, new(uintptr), module, "hpclog_device_words")); err != nil {
		return err
	}
	return Check("cuMemcpyHtoD", cu.copyTo(variable, &words, unsafe.Sizeof(words)))
}
