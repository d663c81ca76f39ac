//go:build unix

package symbols

import (
	"os"
	"syscall"
)

func mapFile(path string) (whole []byte, unmap func()) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil {
		whole, _ = syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
	}
	return whole, func() { _ = syscall.Munmap(whole) }
}
