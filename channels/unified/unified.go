//go:build linux

// Package unified loads the best available backend of a program at run time,
// and says why when one does not load. It needs no cgo.
//
// Each step is logged on the channel unified at level debug, in the words of
// ArrayFire's loader. The errors give the full cause even if that channel is off.
//
// A program that imports this package is linked dynamically, and needs glibc.
package unified

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/channels"
	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/elf/dl"
	"github.com/hpclog/hpclog/internal/record"
)

// Backend is a library that may drive some devices.
type Backend struct {
	Name string
	// File is a name such as libcuda.so.1, or a path.
	File string
	// CountDevices may be nil for a backend that always has one device.
	CountDevices func(*Library) (int, error)
}

// Load returns the first of backends that loads and has a device. With none
// given, it tries [CUDA], [OpenCL] and [CPU].
//
// It looks for each in the folders of path, and then in the system's default places.
// An empty entry in path stands for those places, so they can be searched earlier.
//
// If all fail, the error joins a [*LoadError] for each. Backends whose file was found come first.
func Load(path []string, backends ...Backend) (*Library, error) {
	if len(backends) == 0 {
		backends = []Backend{CUDA(), OpenCL(), CPU()}
	}
	var present, absent []error
	for _, backend := range backends {
		library, err := backend.load(path)
		switch {
		case err == nil:
			channels.Unified.Debug("AF_DEFAULT_BACKEND: "+backend.Name, zap.String("path", library.Path()))
			return library, nil
		case err.absent:
			absent = append(absent, err)
		default:
			present = append(present, err)
		}
	}
	return nil, errors.Join(slices.Concat(present, absent)...)
}

// Open loads one library, looking for it as [Load] does. Its error is a [*LoadError].
func Open(file string, path ...string) (*Library, error) {
	library, err := Backend{File: file}.load(path)
	if err != nil {
		return nil, err
	}
	return library, nil
}

// LoadError says why a library is of no use.
type LoadError struct {
	// File is the library as it was asked for.
	File string
	// Cause is the real reason, such as a dependency of a dependency that is missing.
	Cause string
	// Searched lists where it was looked for.
	Searched []string
	// LoaderText is what dlerror said of the try that Cause is about, if it failed.
	LoaderText string

	absent bool
}

func (e *LoadError) Error() string {
	text := fmt.Sprintf("cannot load %s: %s", e.File, strings.TrimPrefix(e.Cause, e.File+": "))
	if len(e.Searched) > 0 {
		text += "\n\tlooked in: " + strings.Join(e.Searched, ", ")
	}
	if e.LoaderText != "" && e.LoaderText != e.Cause {
		text += "\n\tthe loader said: " + e.LoaderText
	}
	return text
}

// note records a failed try. It keeps the cause from the first file that
// exists, so that a later "not found" does not hide it.
func (e *LoadError) note(cause, loaderText string, absent bool) {
	if e.absent {
		e.Cause, e.LoaderText, e.absent = cause, loaderText, absent
	}
}

func (b Backend) load(path []string) (*Library, *LoadError) {
	failure := &LoadError{File: b.File, Cause: "no file is named", absent: b.File != ""}
	switch {
	case b.File == "": // dlopen of an empty name would open the program itself
		return nil, failure
	case strings.Contains(b.File, "/"):
		path = []string{""}
	case !slices.Contains(path, ""):
		path = append(slices.Clip(path), "")
	}
	for _, folder := range path {
		if library := b.try(folder, failure); library != nil {
			return library, nil
		}
	}
	return nil, failure
}

func (b Backend) logFailure(err error, cause zap.Field) {
	if logger := (core.Logger{Channel: core.Named(record.LoadChannel), Kind: record.KindLoadFailed}); logger.Enabled(record.Debug) {
		logger.Log(record.Debug, "Failed to load "+err.Error(), []zap.Field{zap.String(record.LibraryKey, b.File), cause})
	}
}

func (b Backend) try(folder string, failure *LoadError) *Library {
	trace, name, place := channels.Unified.With(zap.String(record.LibraryKey, b.File)), b.File, folder
	if folder != "" {
		name = strings.TrimSuffix(folder, "/") + "/" + b.File
		failure.Searched = append(failure.Searched, folder)
	} else if strings.Contains(name, "/") {
		place = filepath.Dir(name)
	}
	trace.Debug("Attempting: " + cmp.Or(place, "Default System Paths"))
	handle, err := dl.Open(name)
	if err != nil {
		diagnosis := dl.Diagnose(name, err.Error())
		failure.Searched = append(failure.Searched, diagnosis.Searched...)
		cause := zap.Skip()
		if !diagnosis.Absent {
			cause = zap.String(record.CauseKey, diagnosis.Cause())
		}
		b.logFailure(err, cause)
		failure.note(strings.TrimPrefix(diagnosis.Cause(), name+": "), err.Error(), diagnosis.Absent)
		return nil
	}
	library := &Library{handle: handle, backend: b.Name, path: cmp.Or(handle.Path(), name), devices: 1}
	trace.Debug("Found: " + library.path)
	if b.CountDevices == nil {
		return library
	}
	library.devices, err = b.CountDevices(library)
	if err == nil {
		trace.Debug(fmt.Sprintf("Device Count: %d.", library.devices))
	}
	if err == nil && library.devices > 0 {
		return library
	}
	// Leave the library loaded: a driver that has started threads does not survive dlclose.
	trace.Debug("Skipping: No devices found for "+b.File, zap.Error(err))
	cause := library.path + " loads, but has no devices"
	if err != nil {
		cause += ": " + err.Error()
	}
	failure.note(cause, "", false)
	return nil
}
