package sys

import (
	"fmt"
	"strings"
)

// Mapping is a range of addresses and the file behind it.
type Mapping struct {
	Start, End, Offset uint64
	Permissions        string
	// Path is empty, a file, or a name such as [vdso].
	Path    string
	Deleted bool
}

// MappingAt returns the mapping that holds address, or the zero Mapping.
func MappingAt(mappings []Mapping, address uint64) Mapping {
	for _, m := range mappings {
		if m.Start <= address && address < m.End {
			return m
		}
	}
	return Mapping{}
}

// ParseMaps parses the text of /proc/PID/maps. It skips lines that it does not understand.
func ParseMaps(text string) []Mapping {
	var mappings []Mapping
	for line := range strings.Lines(text) {
		var m Mapping
		if _, err := fmt.Sscanf(line, "%x-%x %s %x", &m.Start, &m.End, &m.Permissions, &m.Offset); err != nil {
			continue
		}
		if at := strings.IndexAny(line, "/["); at >= 0 {
			m.Path, m.Deleted = strings.CutSuffix(strings.TrimSuffix(line[at:], "\n"), " (deleted)")
		}
		mappings = append(mappings, m)
	}
	return mappings
}
