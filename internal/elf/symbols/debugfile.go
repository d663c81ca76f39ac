package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

const debugRoot = "/usr/lib/debug"

// openDebugFile finds debug information that was split off, by build id or by
// the name and checksum in .gnu_debuglink.
func openDebugFile(file *elf.File, path string) (*elf.File, string) {
	if debugBytes(file) > 0 {
		return nil, ""
	}
	const noteHeaderBytes = 16
	if note := sectionData(file, ".note.gnu.build-id"); len(note) > noteHeaderBytes+1 {
		id := hex.EncodeToString(note[noteHeaderBytes:])
		candidate := filepath.Join(debugRoot, ".build-id", id[:2], id[2:]+".debug")
		if separate, err := elf.Open(candidate); err == nil {
			return separate, candidate
		}
	}
	link := sectionData(file, ".gnu_debuglink")
	name, _, _ := bytes.Cut(link, []byte{0})
	if len(link) < len(name)+5 {
		return nil, ""
	}
	folder := filepath.Dir(path)
	for _, place := range []string{folder, filepath.Join(folder, ".debug"), filepath.Join(debugRoot, folder)} {
		candidate := filepath.Join(place, filepath.Base(string(name)))
		if hasChecksum(candidate, file.ByteOrder.Uint32(link[len(link)-4:])) {
			separate, _ := elf.Open(candidate)
			return separate, candidate
		}
	}
	return nil, ""
}

func sectionData(file *elf.File, name string) (data []byte) {
	if section := file.Section(name); section != nil {
		data, _ = section.Data()
	}
	return data
}

func hasChecksum(path string, want uint32) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, file)
	return err == nil && sum.Sum32() == want
}
