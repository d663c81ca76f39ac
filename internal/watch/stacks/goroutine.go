package stacks

import (
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/elf/symbols"
	"github.com/hpclog/hpclog/internal/sys"
)

// parkedMainGoroutine returns the registers of a Go program's main goroutine if that waits in Go, as on a channel,
// and so is on no thread. Otherwise it returns nil. The offsets are those of runtime.g, whose start assembly depends on.
func parkedMainGoroutine(resolver *symbols.Resolver, m memory, executable string) registers {
	const stackLow, stackHigh, thread, savedStack, savedCounter = 0, 8, 48, 56, 64
	at := slices.IndexFunc(resolver.Mappings, func(m sys.Mapping) bool { return m.Path == executable && strings.Contains(m.Permissions, "x") })
	if at < 0 {
		return nil
	}
	all := resolver.Symbol(resolver.Mappings[at], "runtime.allgs")
	g := m.word(m.word(all))
	if all == 0 || g == 0 || m.word(g+thread) != 0 {
		return nil
	}
	for _, savedLink := range []uint64{96, 104} { // it moved in Go 1.25
		if link := m.word(g + savedLink); link >= m.word(g+stackLow) && link < m.word(g+stackHigh) {
			return registers{stackPointer: m.word(g + savedStack), programCounter: m.word(g + savedCounter), framePointer: link}
		}
	}
	return nil
}
