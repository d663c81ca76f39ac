//go:build linux

package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const devicePrefix = "device."

// MapDevice returns nil unless the journal has that device.
func (j *Journal) MapDevice(index int) (memory []byte) {
	file, err := j.OpenFile(devicePrefix+strconv.Itoa(index), os.O_RDWR)
	if err != nil {
		return nil
	}
	defer file.Close()
	if size(file) == DeviceBytes {
		memory, _ = j.mapFile(file, DeviceBytes)
	}
	return memory
}

// NewDevice returns memory for kernels to log through. It stays mapped after
// Close, when they may still run.
func (j *Journal) NewDevice() (memory []byte, err error) {
	if room, _ := Room(j.Path); room < DeviceBytes {
		return nil, unix.ENOSPC
	}
	for index := range MaxDevices {
		name := devicePrefix + strconv.Itoa(index)
		file, err := j.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if err = allocate(file, DeviceBytes); err == nil {
			memory, err = unix.Mmap(int(file.Fd()), 0, DeviceBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
		}
		if _ = file.Close(); err != nil {
			_ = j.root.Remove(name)
		}
		atomic.AddUint32(&j.Control.RingsAdded, 1)
		return memory, err
	}
	return nil, fmt.Errorf("%d buffers are open, which is the limit", MaxDevices)
}
