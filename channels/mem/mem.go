// Package mem logs allocations on the channel mem, at level debug.
//
// While that channel is traced or recorded, hpclog keeps a ledger of them. It
// warns of a double or unknown free. At log.Close, at a crash and at a failed
// allocation it reports what is still live, by call site.
package mem

import (
	"strconv"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
)

// Space names a kind of memory. Each has its own addresses and totals.
type Space string

// The spaces of the host.
const (
	Host   Space = "host"
	Pinned Space = "pinned"
)

// Device returns the space of the device with that index.
func Device(index int) Space { return Space("device " + strconv.Itoa(index)) }

var (
	channel = core.Named(record.MemoryChannel)
	// missed is set if a call went unlogged because the channel was off. The
	// ledger is then told that it has a gap.
	missed atomic.Bool
)

func write(kind record.Kind, level record.Level, message string, fields ...zap.Field) {
	logger := core.Logger{Channel: channel, Kind: kind}
	logger.Log(level, message, fields)
}

func enabled() bool {
	if !channel.Wanted(record.Debug) {
		if !missed.Load() {
			missed.Store(true)
		}
		return channel.Enabled(record.Debug) // by logtest.Capture, which the ledger knows nothing of
	}
	if missed.Load() && missed.Swap(false) {
		write(record.KindLedgerGap, record.Debug, "")
	}
	return true
}

func hex(address uintptr) string { return "0x" + strconv.FormatUint(uint64(address), 16) }

// Allocated logs a block after it is allocated. The address may be a handle.
// The address 0 logs a failed allocation, as an error.
func Allocated(space Space, address uintptr, bytes int) {
	if address == 0 {
		if bytes != 0 && channel.Enabled(record.Error) {
			write(record.KindAllocationFailed, record.Error, "nativeAlloc failed: "+printf.Size(uint64(bytes)),
				zap.String(record.SpaceKey, string(space)), zap.Int(record.BytesKey, bytes))
		}
	} else if enabled() {
		write(record.KindAllocated, record.Debug, "nativeAlloc: "+printf.Size(uint64(bytes))+" "+hex(address),
			zap.String(record.SpaceKey, string(space)), zap.Uintptr(record.AddressKey, address), zap.Int(record.BytesKey, bytes))
	}
}

// Freed logs a block before it is freed, so before its address can be used
// again. It ignores the address 0.
func Freed(space Space, address uintptr) {
	if address != 0 && enabled() {
		write(record.KindFreed, record.Debug, "nativeFree: "+hex(address), zap.String(record.SpaceKey, string(space)), zap.Uintptr(record.AddressKey, address))
	}
}
