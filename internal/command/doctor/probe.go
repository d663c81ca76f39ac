//go:build linux

package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/elf/dl"
	"github.com/hpclog/hpclog/internal/sys"
)

// ProbeCommand is the hidden command with which hpclog runs Probe.
const ProbeCommand = "__probe"

// probeMark sets the child's report apart from whatever the library prints.
const probeMark = "hpclog-probe:"

// Probe loads one library, and prints what it finds.
func Probe(kind, name string) {
	_ = unix.Setrlimit(unix.RLIMIT_CORE, new(unix.Rlimit))
	for _, s := range []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGABRT} {
		sys.RestoreDefaultSignal(s)
	}
	l := Library{Kind: kind, Name: name}
	report := func() {
		text, _ := json.Marshal(l)
		fmt.Fprintf(os.Stdout, "%s%s\n", probeMark, text)
	}
	defer report()
	handle, err := dl.Open(name)
	if err != nil {
		d := dl.Diagnose(name, err.Error())
		l.Path, l.Absent, l.Searched, l.LoaderText = d.Path, d.Absent, d.Searched, err.Error()
		for _, problem := range d.Problems {
			l.Problems = append(l.Problems, strings.TrimPrefix(problem, name+": "))
		}
		return
	}
	l.Loads, l.Path = true, handle.Path()
	report()
	if ask := map[string]func(dl.Handle) error{cuda: l.askCUDA, openCLICD: l.askICD, mpi: l.askMPI}[kind]; ask != nil {
		if err := ask(handle); err != nil {
			l.Problems = strings.Split(err.Error(), "\n")
		}
	}
}

// textBytes is the largest MPI_MAX_LIBRARY_VERSION_STRING of any MPI.
const textBytes = 8192

func text(fill func(buffer *byte)) string {
	buffer := make([]byte, textBytes+1)
	fill(&buffer[0])
	first, _, _ := strings.Cut(unix.ByteSliceToString(buffer), "\n")
	return strings.Join(strings.Fields(first), " ")
}

func (l *Library) askMPI(handle dl.Handle) error {
	var getVersion func(text *byte, length *int32) int32 // allowed before MPI_Init
	if err := dl.Bind(handle, "MPI_Get_library_version", &getVersion); err != nil {
		return err
	}
	l.Version, _, _ = strings.Cut(text(func(buffer *byte) { getVersion(buffer, new(int32)) }), ",")
	return nil
}

func (l *Library) askCUDA(handle dl.Handle) error {
	var (
		initialize           func(flags uint32) int32
		getVersion, getCount func(result *int32) int32
		getDevice            func(device *int32, index int32) int32
		getName              func(name *byte, room, device int32) int32
		errorName            func(code int32, name **byte) int32
	)
	if err := errors.Join(dl.Bind(handle, "cuInit", &initialize), dl.Bind(handle, "cuDriverGetVersion", &getVersion), dl.Bind(handle, "cuDeviceGetCount", &getCount),
		dl.Bind(handle, "cuDeviceGet", &getDevice), dl.Bind(handle, "cuDeviceGetName", &getName), dl.Bind(handle, "cuGetErrorName", &errorName)); err != nil {
		return err
	}
	var version, count, device int32
	if getVersion(&version) == 0 {
		l.Version = fmt.Sprintf("driver for CUDA %d.%d", version/1000, version%1000/10)
	}
	if code := initialize(0); code != 0 {
		var name *byte
		errorName(code, &name)
		return fmt.Errorf("cuInit failed: %s (%d)", unix.BytePtrToString(name), code)
	}
	getCount(&count)
	for index := range count {
		getDevice(&device, index)
		l.Devices = append(l.Devices, text(func(buffer *byte) { getName(buffer, textBytes, device) }))
	}
	return nil
}

// icdObject is how every object of an OpenCL driver begins.
type icdObject struct {
	dispatch *struct{ _, getPlatformInfo, getDeviceIDs, getDeviceInfo uintptr }
}

// askICD calls the driver directly, since the ICD loader would hide a driver that fails.
func (l *Library) askICD(handle dl.Handle) error {
	const platformVersion, deviceName, allKinds, room = 0x0901, 0x102b, 0xffffffff, 64
	var (
		getExtension                   func(name string) uintptr
		getPlatforms                   func(room uint32, platforms **icdObject, count *uint32) int32
		getDevices                     func(platform *icdObject, kinds uint64, room uint32, devices **icdObject, count *uint32) int32
		getPlatformInfo, getDeviceInfo func(object *icdObject, name uint32, room uintptr, text *byte, size *uintptr) int32
	)
	if err := dl.Bind(handle, "clGetExtensionFunctionAddress", &getExtension); err != nil {
		return fmt.Errorf("it is no OpenCL driver: %w", err)
	}
	address := getExtension("clIcdGetPlatformIDsKHR")
	if address == 0 {
		return errors.New("it is no OpenCL driver: it lacks clIcdGetPlatformIDsKHR")
	}
	purego.RegisterFunc(&getPlatforms, address)
	platforms, devices, platformCount := make([]*icdObject, room), make([]*icdObject, room), uint32(0)
	code := getPlatforms(room, &platforms[0], &platformCount)
	for _, platform := range platforms[:min(platformCount, room)] {
		purego.RegisterFunc(&getPlatformInfo, platform.dispatch.getPlatformInfo)
		purego.RegisterFunc(&getDevices, platform.dispatch.getDeviceIDs)
		purego.RegisterFunc(&getDeviceInfo, platform.dispatch.getDeviceInfo)
		l.Version = text(func(buffer *byte) { getPlatformInfo(platform, platformVersion, textBytes, buffer, nil) })
		var count uint32
		code = getDevices(platform, allKinds, room, &devices[0], &count)
		for _, device := range devices[:min(count, room)] {
			l.Devices = append(l.Devices, text(func(buffer *byte) { getDeviceInfo(device, deviceName, textBytes, buffer, nil) }))
		}
	}
	if len(l.Devices) == 0 {
		return fmt.Errorf("it has no devices (OpenCL status %d)", code)
	}
	return nil
}
