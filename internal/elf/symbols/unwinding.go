package symbols

import (
	"debug/elf"

	"github.com/go-delve/delve/pkg/dwarf/frame"

	"github.com/hpclog/hpclog/internal/sys"
)

type unwindTable = frame.FrameDescriptionEntries

// Unwinding is how to find the caller's registers at one address.
type Unwinding struct {
	*frame.FrameContext
	// Function is the address in the process at which the function starts.
	Function uint64
	// Interrupts is set for the frame that the kernel makes for a signal handler.
	Interrupts bool
}

// Unwinding reports false for code that has no entry in .eh_frame, such as Go's.
func (r *Resolver) Unwinding(address uint64) (u Unwinding, found bool) {
	r.inspect(sys.MappingAt(r.Mappings, address), func(m *module, shift uint64) {
		if m.unwinding == nil {
			m.unwinding = unwindTable{} // also if the parser panics
			m.unwinding = m.unwinding.Append(readUnwindTable(m.files[0]))
		}
		if entry, err := m.unwinding.FDEForPC(address - shift); err == nil {
			u.FrameContext, err = entry.EstablishFrame(address - shift)
			u.Function, u.Interrupts, found = entry.Begin()+shift, entry.CIE.Augmentation == "zRS", err == nil
		}
	})
	return u, found
}

func readUnwindTable(file *elf.File) (table unwindTable) {
	const name, pointerBytes = ".eh_frame", 8
	if section := file.Section(name); section != nil {
		table, _ = frame.Parse(sectionData(file, name), file.ByteOrder, 0, pointerBytes, section.Addr)
	}
	return table
}
