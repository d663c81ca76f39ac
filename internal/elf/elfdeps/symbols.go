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

// add takes in what a file must have from others, and returns it.
func (m missingSymbols) add(path string) (undefined []symbol) {
	for _, s := range dynamicSymbols(path) {
		if s.Section == elf.SHN_UNDEF && elf.ST_BIND(s.Info) == elf.STB_GLOBAL {
			undefined, m[s.Name] = append(undefined, symbol{s.Name, s.Version}), append(m[s.Name], s.Version)
		}
	}
	return undefined
}

// resolve strikes out what a file defines. A definition without a version serves
// every version, and any serves a use without one.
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
	defer func() { _ = recover() }() // the ELF reader is not proof against damaged files
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	symbols, _ := file.DynamicSymbols()
	return symbols
}
