//go:build linux

package unified

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// CUDA returns the backend of NVIDIA's driver API.
func CUDA() Backend { return Backend{Name: "CUDA", File: "libcuda.so.1", CountDevices: countCUDA} }

// OpenCL returns the backend of the ICD loader, with the devices of all its platforms.
func OpenCL() Backend {
	return Backend{Name: "OpenCL", File: "libOpenCL.so.1", CountDevices: countOpenCL}
}

// CPU returns the backend that is always there: the C library.
func CPU() Backend {
	return Backend{Name: "CPU", File: "libc.so.6", CountDevices: func(*Library) (int, error) { return 1, nil }}
}

func countCUDA(l *Library) (int, error) {
	var (
		initialize func(flags uint32) int32
		getCount   func(count *int32) int32
		errorName  func(code int32, name **byte) int32
	)
	if err := errors.Join(Bind(l, "cuInit", &initialize), Bind(l, "cuDeviceGetCount", &getCount), Bind(l, "cuGetErrorName", &errorName)); err != nil {
		return 0, err
	}
	const noDevice = 100
	var count int32
	call, code := "cuInit", initialize(0)
	if code == 0 {
		call, code = "cuDeviceGetCount", getCount(&count)
	}
	if code == 0 || code == noDevice {
		return int(count), nil
	}
	var name *byte
	errorName(code, &name)
	return 0, fmt.Errorf("%s failed: %s (%d)", call, unix.BytePtrToString(name), code)
}

func countOpenCL(l *Library) (total int, err error) {
	var (
		getPlatforms func(room uint32, platforms *uintptr, count *uint32) int32
		getDevices   func(platform uintptr, kinds uint64, room uint32, devices *uintptr, count *uint32) int32
	)
	if err := errors.Join(Bind(l, "clGetPlatformIDs", &getPlatforms), Bind(l, "clGetDeviceIDs", &getDevices)); err != nil {
		return 0, err
	}
	const noPlatform, allKinds = -1001, 0xffffffff
	platforms, count := make([]uintptr, 64), uint32(0)
	if code := getPlatforms(uint32(len(platforms)), &platforms[0], &count); code != 0 && code != noPlatform {
		return 0, fmt.Errorf("clGetPlatformIDs failed with %d", code)
	}
	for _, platform := range platforms[:min(int(count), len(platforms))] {
		var devices uint32
		if getDevices(platform, allKinds, 0, nil, &devices) == 0 {
			total += int(devices)
		}
	}
	return total, nil
}
