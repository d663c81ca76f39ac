package printf

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// appendDump writes bytes in the layout of spdlog's to_hex, and takes its flags.
func appendDump(dst, data []byte, perLine int, flags string) []byte {
	has := func(flag string) bool { return strings.Contains(flags, flag) }
	layout, gap := "% x", " "
	if has("s") {
		layout, gap = "%x", ""
	}
	if has("X") {
		layout = strings.ToUpper(layout)
	}
	if has("n") || perLine == 0 {
		return fmt.Appendf(append(dst, gap[:min(len(gap), len(data))]...), layout, data)
	}
	position := 0
	for line := range slices.Chunk(data, perLine) {
		dst = append(dst, '\n')
		if !has("p") {
			dst = fmt.Appendf(dst, "%04X: ", position)
		}
		dst = fmt.Appendf(dst, layout, line)
		if has("a") {
			missing := min(perLine, len(data)) - len(line)
			dst = append(dst, bytes.Repeat([]byte{' '}, missing*(2+len(gap))+2)...)
			for _, c := range line {
				if c < ' ' || c > '~' {
					c = '.'
				}
				dst = append(dst, c)
			}
		}
		position += len(line)
	}
	return dst
}
