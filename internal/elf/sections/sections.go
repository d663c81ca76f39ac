// Package sections finds a section of a 64-bit ELF file by its name. elf.Open could
// do that too, but would add three decompressors to every Go program that logs.
package sections

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"math"
	"os"
)

// Offset returns where the section begins in the file at path.
func Offset(path, name string) (offset uint64, found bool) {
	file, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	defer file.Close()
	read := func(at uint64, into any) bool {
		return at <= math.MaxInt64 && binary.Read(io.NewSectionReader(file, int64(at), math.MaxInt64), binary.NativeEndian, into) == nil
	}
	var header elf.Header64
	if !read(0, &header) || !bytes.HasPrefix(header.Ident[:], []byte(elf.ELFMAG)) || elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 {
		return 0, false
	}
	all := make([]elf.Section64, header.Shnum)
	if header.Shstrndx >= header.Shnum || !read(header.Shoff, all) {
		return 0, false
	}
	text := make([]byte, len(name)+1)
	for _, section := range all {
		if read(all[header.Shstrndx].Off+uint64(section.Name), text) && string(text) == name+"\x00" {
			return section.Off, true
		}
	}
	return 0, false
}
