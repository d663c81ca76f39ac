package core

import (
	"encoding/binary"
	"os"
	"strings"

	"github.com/hpclog/hpclog/internal/elf/sections"
	"github.com/hpclog/hpclog/internal/sys"
)

// epochSection is the ELF section, in each copy of the C library, of the counter that its statements
// check while there is no journal. A change of the counter makes them look for one again.
const epochSection = "hpclog_epoch"

// wakeNativeSites advances that counter, so that C statements which were
// disabled before Start find the new journal. It writes through /proc/self/mem,
// without cgo or symbols, since any plugin may hold a copy of the library.
func wakeNativeSites() {
	text, _ := os.ReadFile("/proc/self/maps")
	memory, err := os.OpenFile("/proc/self/mem", os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer memory.Close()
	isCode := map[string]bool{}
	for _, m := range sys.ParseMaps(string(text)) {
		isCode[m.Path] = isCode[m.Path] || strings.Contains(m.Permissions, "x")
		if m.Permissions != "rw-p" || !isCode[m.Path] || m.Deleted || !strings.HasPrefix(m.Path, "/") || strings.HasPrefix(m.Path, "/dev/") {
			continue
		}
		offset, found := sections.Offset(m.Path, epochSection)
		if !found || offset < m.Offset || offset-m.Offset >= m.End-m.Start {
			continue
		}
		address, word := int64(m.Start+offset-m.Offset), make([]byte, 4)
		if _, err := memory.ReadAt(word, address); err == nil {
			binary.LittleEndian.PutUint32(word, binary.LittleEndian.Uint32(word)+2)
			_, _ = memory.WriteAt(word, address)
		}
	}
}
