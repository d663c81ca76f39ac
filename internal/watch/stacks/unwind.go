package stacks

import (
	"encoding/binary"
	"maps"
	"runtime"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/go-delve/delve/pkg/dwarf/op"

	"github.com/hpclog/hpclog/internal/elf/symbols"
	"github.com/hpclog/hpclog/internal/sys"
)

const maxFrames = 256

// registers are those of one frame that are known, by their numbers in DWARF.
type registers map[uint64]uint64

var stackPointer, framePointer, programCounter = func() (uint64, uint64, uint64) {
	if runtime.GOARCH == "arm64" {
		return 31, 29, 32
	}
	return 7, 6, 16
}()

type unwinder struct {
	resolver *symbols.Resolver
	memory
}

func (u unwinder) isCode(address uint64) bool {
	return strings.Contains(sys.MappingAt(u.resolver.Mappings, address).Permissions, "x")
}

// unwind returns an address within each call of a thread, innermost first.
func (u unwinder) unwind(r registers) (addresses []uint64) {
	for exact := true; r != nil && len(addresses) < maxFrames && u.isCode(r[programCounter]); {
		address := r[programCounter]
		if !exact {
			address-- // a return address lies after its call
		}
		addresses = append(addresses, address)
		how, found := u.resolver.Unwinding(address)
		if exact = how.Interrupts; found {
			r = u.byTable(r, how)
		} else {
			r = u.byFramePointer(r)
		}
	}
	return addresses
}

// byFramePointer serves Go, the vDSO and generated code.
func (u unwinder) byFramePointer(r registers) registers {
	link := r[framePointer]
	if link == 0 || u.word(link) == link {
		return nil
	}
	return registers{programCounter: u.word(link + 8), stackPointer: link + 16, framePointer: u.word(link)}
}

func (u unwinder) byTable(r registers, how symbols.Unwinding) registers {
	var base uint64 // the caller's stack pointer
	switch value, known := r[how.CFA.Reg]; {
	case how.CFA.Rule == frame.RuleExpression:
		base = u.evaluate(r, how.CFA.Expression)
	case known:
		base = value + uint64(how.CFA.Offset)
	case how.CFA.Reg == framePointer:
		base = u.searchForCaller(r[stackPointer], how.Function)
	}
	caller := maps.Clone(r)
	delete(caller, programCounter)
	for number, rule := range how.Regs {
		switch rule.Rule {
		case frame.RuleOffset:
			caller[number] = u.word(base + uint64(rule.Offset))
		case frame.RuleValOffset:
			caller[number] = base + uint64(rule.Offset)
		case frame.RuleRegister:
			caller[number] = r[rule.Reg]
		case frame.RuleExpression:
			caller[number] = u.word(u.evaluate(r, rule.Expression))
		}
	}
	const addressBits = 1<<56 - 1
	caller[stackPointer], caller[programCounter] = base, caller[how.RetAddrReg]&addressBits
	if base == 0 || base == r[stackPointer] && caller[programCounter] == r[programCounter] {
		return nil
	}
	return caller
}

// evaluate returns 0 if the expression needs a register that is not known.
func (u unwinder) evaluate(r registers, expression []byte) uint64 {
	var given op.DwarfRegisters
	for number, value := range r {
		given.AddReg(number, op.DwarfRegisterFromUint64(value))
	}
	given.ByteOrder = binary.LittleEndian
	result, _, _ := op.ExecuteStackProgram(given, expression, 8, func(to []byte, address uint64) (int, error) { return u.ReadAt(to, int64(address)) })
	return uint64(result)
}

// searchForCaller is for a thread that was not stopped, so that its frame pointer is not known. It looks
// up the stack for a return address that follows a call of this very function, and returns what lies above it.
func (u unwinder) searchForCaller(from, function uint64) uint64 {
	const reach, directCall = 64 << 10, 0xe8
	stack := u.bytes(from, reach)
	for at := 0; at < reach && runtime.GOARCH == "amd64"; at += 8 {
		if address := binary.LittleEndian.Uint64(stack[at:]); address-function+1<<31 < 1<<32 && u.isCode(address) {
			if u.bytes(address-5, 1)[0] == directCall && address+uint64(u.int32(address-4)) == function {
				return from + uint64(at) + 8
			}
		}
	}
	return 0
}
