package elfdeps

import (
	"bytes"
	"encoding/binary"
	"os"
	"sync"
)

const cachePath = "/etc/ld.so.cache"

var systemCache = sync.OnceValue(func() map[string][]string {
	data, _ := os.ReadFile(cachePath)
	return parseCache(data)
})

// parseCache returns the paths for each name, in the loader's order. A file of
// an older ldconfig has another table first.
func parseCache(data []byte) map[string][]string {
	const magic, headerBytes, entryBytes, longestPath = "glibc-ld.so.cache1.1", 48, 24, 4096
	paths := map[string][]string{}
	start := bytes.Index(data, []byte(magic))
	if start < 0 || len(data)-start < headerBytes {
		return paths
	}
	data = data[start:]
	text := func(offset []byte) string {
		rest := data[min(uint64(binary.NativeEndian.Uint32(offset)), uint64(len(data))):]
		rest, _, _ = bytes.Cut(rest[:min(len(rest), longestPath)], []byte{0})
		return string(rest)
	}
	entries := data[headerBytes:]
	for count := binary.NativeEndian.Uint32(data[len(magic):]); count > 0 && len(entries) >= entryBytes; count-- {
		// An entry is flags, name, path, system version and the processor features that it needs.
		if binary.NativeEndian.Uint64(entries[16:]) == 0 {
			paths[text(entries[4:])] = append(paths[text(entries[4:])], text(entries[8:]))
		}
		entries = entries[entryBytes:]
	}
	return paths
}
