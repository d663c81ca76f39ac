package symbols

import (
	"cmp"
	"debug/dwarf"
	"slices"
)

// sourceFrames adds file and line to a frame, and the calls inlined there.
func sourceFrames(data *dwarf.Data, frame Frame) []Frame {
	reader := data.Reader()
	unit, err := reader.SeekPC(frame.Offset)
	if err != nil {
		return []Frame{frame}
	}
	lines, err := data.LineReader(unit)
	if err != nil || lines == nil {
		return []Frame{frame}
	}
	if line, found := lineAt(lines, frame.Offset); found {
		frame.File, frame.Line = line.File.Name, line.Line
	}

	var frames []Frame
	for _, scope := range slices.Backward(scopesAt(data, reader, frame.Offset)) {
		inner := frame
		if inner.Inlined = scope.Tag == dwarf.TagInlinedSubroutine; !inner.Inlined {
			// Prefer the symbol's name, which has the class and parameters
			// even where DWARF has no mangled name.
			frame.Function = cmp.Or(frame.Function, nameOf(data, scope))
			break
		}
		inner.Function = nameOf(data, scope)
		frames = append(frames, inner)
		file, _ := scope.Val(dwarf.AttrCallFile).(int64)
		line, _ := scope.Val(dwarf.AttrCallLine).(int64)
		frame.File, frame.Line = "", int(line)
		if files := lines.Files(); int(file) < len(files) && files[file] != nil {
			frame.File = files[file].Name
		}
	}
	return append(frames, frame)
}

// lineAt reads the whole table: LineReader.SeekPC expects its sequences in
// order of address, which optimized code does not have.
func lineAt(lines *dwarf.LineReader, address uint64) (line dwarf.LineEntry, found bool) {
	previous := dwarf.LineEntry{EndSequence: true}
	for next := previous; lines.Next(&next) == nil; previous = next {
		if !previous.EndSequence && previous.Address <= address && address < next.Address && previous.File != nil {
			line, found = previous, true
		}
	}
	return line, found
}

// scopesAt returns the function at address and the calls inlined there, outermost first.
func scopesAt(data *dwarf.Data, reader *dwarf.Reader, address uint64) (scopes []*dwarf.Entry) {
	for {
		entry, err := reader.Next()
		if err != nil || entry == nil || entry.Tag == dwarf.TagCompileUnit {
			return scopes
		}
		if entry.Tag != dwarf.TagSubprogram && entry.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, _ := data.Ranges(entry)
		if slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] }) {
			scopes = append(scopes, entry)
		}
	}
}

func nameOf(data *dwarf.Data, entry *dwarf.Entry) (name string) {
	// A definition refers to its abstract form, and that to its declaration.
	for range 4 {
		if mangled, ok := entry.Val(dwarf.AttrLinkageName).(string); ok {
			return readable(mangled)
		}
		if plain, ok := entry.Val(dwarf.AttrName).(string); ok {
			name = plain
		}
		origin, ok := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if !ok {
			if origin, ok = entry.Val(dwarf.AttrSpecification).(dwarf.Offset); !ok {
				break
			}
		}
		reader := data.Reader()
		reader.Seek(origin)
		if entry, _ = reader.Next(); entry == nil {
			break
		}
	}
	return name
}
