package symbols

import (
	"debug/dwarf"
	"debug/elf"
	"strings"
)

// maxCopiedBytes limits the compressed debug information to load, since every
// rank of a node may load a copy at once.
const maxCopiedBytes = 128 << 20

func isDebug(section *elf.Section) bool {
	return strings.HasPrefix(section.Name, ".debug_") || strings.HasPrefix(section.Name, ".zdebug_")
}

func debugBytes(file *elf.File) (total uint64) {
	for _, section := range file.Sections {
		if isDebug(section) {
			total += section.Size
		}
	}
	return total
}

// loadDebug maps the file, so that all ranks of a node share its pages. Only
// compressed information has to be copied.
func (m *module) loadDebug(file *elf.File, path string) {
	info := file.Section(".debug_info")
	if info == nil || info.Flags&elf.SHF_COMPRESSED != 0 {
		if size := debugBytes(file); size > 0 && size < maxCopiedBytes {
			m.debug, _ = file.DWARF()
		}
		return
	}
	whole, unmap := mapFile(path)
	if whole == nil {
		return
	}
	m.unmap = append(m.unmap, unmap)
	part := func(name string) []byte {
		if s := file.Section(name); s != nil && s.Flags&elf.SHF_COMPRESSED == 0 {
			return whole[s.Offset:][:s.Size]
		}
		return sectionData(file, name)
	}
	data, err := dwarf.New(part(".debug_abbrev"), nil, nil, part(".debug_info"), part(".debug_line"), nil, part(".debug_ranges"), part(".debug_str"))
	if err != nil {
		return
	}
	for _, name := range []string{".debug_addr", ".debug_line_str", ".debug_str_offsets", ".debug_rnglists"} {
		_ = data.AddSection(name, part(name)) // cannot fail: debug/dwarf knows each of these names
	}
	m.debug = data
}
