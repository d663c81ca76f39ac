package elfdeps

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

type symbol struct{ name, version string }

func (s symbol) String() string {
	return strings.TrimSuffix(demangle.Filter(s.name)+"@"+s.version, "@")
}

// missingSymbols gives, for each name, the versions that no file has defined so far.
type missingSymbols map[string][]string

// add records the symbols that a file needs from others, and returns them.
func (m missingSymbols) add(path string) (undefined []symbol) {
	for _, s := range dynamicSymbols(path) {
		if s.Section == elf.SHN_UNDEF && elf.ST_BIND(s.Info) == elf.STB_GLOBAL {
			undefined, m[s.Name] = append(undefined, symbol{s.Name, s.Version}), append(m[s.Name], s.Version)
		}
	}
	return undefined
}

// resolve removes the symbols that a file defines. A definition without a version
// satisfies every use, and a use without a version is satisfied by any definition.
func (m missingSymbols) resolve(path string) {
	for _, s := range dynamicSymbols(path) {
		if wanted := m[s.Name]; wanted != nil && s.Section != elf.SHN_UNDEF {
			m[s.Name] = slices.DeleteFunc(wanted, func(version string) bool { return version == "" || s.Version == "" || version == s.Version })
			if len(m[s.Name]) == 0 {
				delete(m, s.Name)
			}
		}
	}
}

func dynamicSymbols(path string) []elf.Symbol {
	defer func() { _ = recover() }() // debug/elf can panic on a damaged file
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	symbols, _ := file.DynamicSymbols()
	return symbols
}
