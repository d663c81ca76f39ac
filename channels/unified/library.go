//go:build linux

package unified

import (
	"fmt"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/channels"
	"github.com/hpclog/hpclog/internal/elf/dl"
)

// Library is a loaded library. It is safe for concurrent use.
type Library struct {
	handle        dl.Handle
	backend, path string
	devices       int
}

// Backend returns the name of the backend that the library was loaded as.
func (l *Library) Backend() string { return l.backend }

// Path returns the file that was loaded.
func (l *Library) Path() string { return l.path }

// Devices returns what the backend's CountDevices gave.
func (l *Library) Devices() int { return l.devices }

// Symbol returns the address of a function or variable.
func (l *Library) Symbol(name string) (uintptr, error) {
	channels.Unified.Debug("Loading: "+name, zap.String("path", l.path))
	address, err := l.handle.Symbol(name)
	if err != nil {
		channels.Unified.Debug("Failed to load " + err.Error())
		return 0, fmt.Errorf("cannot load symbol %s: %w", name, err)
	}
	return address, nil
}

// Close unloads the library. Nothing from it may be used afterwards.
func (l *Library) Close() error { return l.handle.Close() }

// Bind makes *function call the C function of that name. F must be a func
// type that purego.RegisterFunc accepts; Bind panics on any other.
func Bind[F any](l *Library, name string, function *F) error {
	return dl.Bind(l, name, function)
}
