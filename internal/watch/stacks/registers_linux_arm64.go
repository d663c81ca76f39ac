package stacks

import (
	"debug/elf"

	"golang.org/x/sys/unix"
)

func readRegisters(thread int) (registers, error) {
	var r unix.PtraceRegsArm64
	if err := unix.PtraceGetRegSetArm64(thread, int(elf.NT_PRSTATUS), &r); err != nil {
		return nil, err
	}
	known := registers{stackPointer: r.Sp, programCounter: r.Pc}
	for number, value := range r.Regs {
		known[uint64(number)] = value
	}
	return known, nil
}
