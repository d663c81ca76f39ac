//go:build linux

package supervise

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/sys"
)

// signalState is the ignored and blocked signals, which an exec passes on. Bit n-1 stands for signal n.
type signalState struct{ Ignored, Blocked uint64 }

// inheritedSignals returns the signal state that this process started with. The Go runtime
// has replaced that state, and keeps it only in two private variables, which are read here
// by symbol. In a stripped binary they cannot be found, and the result is empty.
func inheritedSignals() (state signalState) {
	file, err := elf.Open("/proc/self/exe")
	if err != nil {
		return state
	}
	defer file.Close()
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return state
	}
	defer memory.Close()
	symbols, _ := file.Symbols()
	for _, symbol := range symbols {
		const ignore = 1
		switch symbol.Name {
		case "runtime.fwdSig":
			var handlers [65]uint64
			readAt(memory, file, symbol, handlers[:])
			for number := 1; number < len(handlers); number++ {
				if handlers[number] == ignore {
					state.Ignored |= 1 << (number - 1)
				}
			}
		case "runtime.initSigmask":
			var mask [1]uint64
			readAt(memory, file, symbol, mask[:])
			state.Blocked = mask[0]
		}
	}
	return state
}

func readAt(memory *os.File, file *elf.File, symbol elf.Symbol, words []uint64) {
	data := make([]byte, 8*len(words))
	if file.Type == elf.ET_EXEC && symbol.Size == uint64(len(data)) {
		_, _ = memory.ReadAt(data, int64(symbol.Value))
	}
	_, _ = binary.Decode(data, binary.NativeEndian, words)
}

// apply restores the state. Call it on the thread that is about to exec, since the mask is per thread.
func (s signalState) apply() {
	for number := 1; number <= 64; number++ {
		if s.Ignored>>(number-1)&1 != 0 {
			sys.IgnoreSignal(syscall.Signal(number))
		}
	}
	var mask unix.Sigset_t
	mask.Val[0] = s.Blocked
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &mask, nil)
}
