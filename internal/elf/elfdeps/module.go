package elfdeps

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"runtime"
	"strings"
)

// module is what the loader reads of an ELF file.
type module struct {
	path, soname   string
	needed         []string
	rpath, runpath string
	noDefaults     bool
	versions       []string
	versionNeeds   []versionNeed
}

type versionNeed struct{ library, version string }

// fault is why a file that exists is of no use.
type fault struct {
	text string
	// final is set if the loader gives up, and does not try the next folder.
	final bool
}

func (f *fault) Error() string { return f.text }

func newFault(final bool, format string, arguments ...any) error {
	return &fault{fmt.Sprintf(format, arguments...), final}
}

var ownMachine = map[string]elf.Machine{
	"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64, "ppc64le": elf.EM_PPC64, "riscv64": elf.EM_RISCV, "s390x": elf.EM_S390,
}[runtime.GOARCH]

func machineName(machine elf.Machine) string {
	return strings.ToLower(strings.TrimPrefix(machine.String(), "EM_"))
}

func readOrEmpty(path string) *module {
	if m, err := read(path); err == nil {
		return m
	}
	return &module{path: path}
}

// read returns a *fault, or fs.ErrNotExist.
func read(path string) (_ *module, err error) {
	file, size, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	defer func() { // debug/elf can panic on a damaged file
		if recover() != nil {
			err = newFault(true, "%s is damaged", path)
		}
	}()
	parsed, err := elf.NewFile(file)
	switch {
	case err != nil:
		return nil, newFault(true, "%s %s", path, whatElse(file))
	case parsed.Class != elf.ELFCLASS64:
		return nil, newFault(false, "wrong architecture: %s is for 32-bit %s, not %s", path, machineName(parsed.Machine), machineName(ownMachine))
	case parsed.Machine != ownMachine:
		return nil, newFault(false, "wrong architecture: %s is for %s, not %s", path, machineName(parsed.Machine), machineName(ownMachine))
	case parsed.Type != elf.ET_DYN && parsed.Type != elf.ET_EXEC:
		return nil, newFault(true, "%s is an object or core file, not a shared library", path)
	}
	for _, segment := range parsed.Progs {
		if segment.Type == elf.PT_LOAD && segment.Off+segment.Filesz > uint64(size) {
			return nil, newFault(true, "%s is cut short", path)
		}
	}
	return describe(path, parsed), nil
}

func open(path string) (file *os.File, size int64, err error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, 0, newFault(true, "%s is a folder or a device, not a shared library", path)
	} else if err == nil {
		file, err = os.Open(path)
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, 0, newFault(false, "no permission to read %s", path)
	} else if err == nil {
		return file, info.Size(), nil
	}
	if target, err := os.Readlink(path); err == nil {
		return nil, 0, newFault(false, "%s is a dangling link to %s", path, target)
	}
	return nil, 0, fs.ErrNotExist
}

var linkerScript = regexp.MustCompile(`\b(?:GROUP|INPUT)\s*\(\s*([^\s,()]*)`)

// whatElse describes a file that debug/elf rejects.
func whatElse(file *os.File) string {
	head := make([]byte, 4096)
	n, _ := file.ReadAt(head, 0)
	switch head = head[:n]; {
	case n == 0:
		return "is empty"
	case bytes.HasPrefix(head, []byte(elf.ELFMAG)):
		return "is cut short or damaged"
	case bytes.HasPrefix(head, []byte("!<arch>")):
		return "is a static archive, not a shared library"
	case linkerScript.Match(head):
		return fmt.Sprintf("is a linker script, not a shared library (it names %s)", linkerScript.FindSubmatch(head)[1])
	}
	return "is not a shared library"
}

func describe(path string, file *elf.File) *module {
	text := func(tag elf.DynTag) string {
		parts, _ := file.DynString(tag)
		return strings.Join(parts, ":")
	}
	m := &module{path: path, soname: text(elf.DT_SONAME), runpath: text(elf.DT_RUNPATH)}
	if m.runpath == "" {
		m.rpath = text(elf.DT_RPATH)
	}
	m.needed, _ = file.ImportedLibraries()
	if flags, _ := file.DynValue(elf.DT_FLAGS_1); len(flags) > 0 {
		m.noDefaults = elf.DynFlag1(flags[0])&elf.DF_1_NODEFLIB != 0
	}
	versions, _ := file.DynamicVersions()
	for _, v := range versions {
		m.versions = append(m.versions, v.Name)
	}
	needs, _ := file.DynamicVersionNeeds()
	for _, library := range needs {
		for _, need := range library.Needs {
			if need.Flags&elf.VER_FLG_WEAK == 0 {
				m.versionNeeds = append(m.versionNeeds, versionNeed{library.Name, need.Dep})
			}
		}
	}
	return m
}
