package core

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"strings"

	"github.com/hpclog/hpclog/internal/sys"
)

// epochSection holds, in each copy of the C library, the word that its sites
// watch while it has no journal.
const epochSection = "hpclog_epoch"

// wakeNativeSites makes native statements that were found disabled before Start
// look again, and so find the journal. It needs no cgo and no symbol, since the
// library may be linked into any plugin.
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
		offset, found := epochOffset(m.Path)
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

func epochOffset(path string) (uint64, bool) {
	file, err := elf.Open(path)
	if err != nil {
		return 0, false
	}
	defer file.Close()
	if section := file.Section(epochSection); section != nil {
		return section.Offset, true
	}
	return 0, false
}
