//go:build opencl

// A kernel logs into a Go program's channels, and a failed call becomes an error.
//
//	HPCLOG_TRACE=heat go run -tags opencl ./examples/opencl-go
package main

/*
#cgo LDFLAGS: -lOpenCL
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/gpu/opencl"
	"github.com/hpclog/hpclog/log"
)

const kernels = `__kernel void greet(HPCLOG_KERNEL_PARAM) {
    if (get_global_id(0) == 113)
        HPCLOG_KERNEL_PRINT1("heat", "cell %d is here", get_global_id(0));
}`

func main() {
	err := log.Start()
	if err == nil {
		err = run()
	}
	if err != nil {
		log.Channel("heat").Fatal("cannot run", zap.Error(err))
	}
	log.Close()
}

//nolint:gocritic // it finds fault with the code that cgo generates
func run() error {
	var platform C.cl_platform_id
	var device C.cl_device_id
	if err := opencl.Check("clGetPlatformIDs", C.clGetPlatformIDs(1, &platform, nil)); err != nil {
		return err
	}
	if err := opencl.Check("clGetDeviceIDs", C.clGetDeviceIDs(platform, C.CL_DEVICE_TYPE_ALL, 1, &device, nil)); err != nil {
		return err
	}
	context := C.clCreateContext(nil, 1, &device, nil, nil, nil)
	queue := C.clCreateCommandQueue(context, device, 0, nil)
	source, name := C.CString(opencl.Source("greet.cl", kernels)), C.CString("greet")
	defer C.free(unsafe.Pointer(source))
	defer C.free(unsafe.Pointer(name))
	program := C.clCreateProgramWithSource(context, 1, &source, nil, nil)
	if err := opencl.Check("clBuildProgram", C.clBuildProgram(program, 1, &device, nil, nil, nil)); err != nil {
		return err
	}
	kernel := C.clCreateKernel(program, name, nil)

	buffer, err := opencl.NewBuffer(uintptr(unsafe.Pointer(context)))
	if err != nil {
		return err
	}
	defer buffer.Close()
	mem := buffer.Mem
	err = opencl.Check("clSetKernelArg", C.clSetKernelArg(kernel, 7, 8, unsafe.Pointer(&mem)))
	if failed := new(opencl.Error); errors.As(err, &failed) && errors.Is(err, opencl.Code(C.CL_INVALID_ARG_INDEX)) {
		fmt.Printf("as expected, %s on line %d has no argument 7\n", failed.Call, failed.Line)
	}

	cells, group := C.size_t(256), C.size_t(32)
	return errors.Join(
		opencl.Check("clSetKernelArg", C.clSetKernelArg(kernel, 0, 8, unsafe.Pointer(&mem))),
		opencl.Check("clEnqueueNDRangeKernel", C.clEnqueueNDRangeKernel(queue, kernel, 1, nil, &cells, &group, 0, nil, nil)),
		buffer.Finish(uintptr(unsafe.Pointer(queue))))
}
