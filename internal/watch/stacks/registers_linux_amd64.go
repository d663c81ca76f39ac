package stacks

import "golang.org/x/sys/unix"

func init() {
	systemCalls[unix.SYS_POLL], systemCalls[unix.SYS_SELECT] = systemCall{"poll", resumes}, systemCall{"select", resumes}
	systemCalls[unix.SYS_PAUSE], systemCalls[unix.SYS_EPOLL_WAIT] = systemCall{"pause", resumes}, systemCall{"epoll_wait", delicate}
	systemCalls[unix.SYS_OPEN], systemCalls[unix.SYS_NEWFSTATAT] = systemCall{"open", delicate}, systemCall{"stat", delicate}
}

// readRegisters also mends a call such as epoll_wait that the thread began just before it was
// stopped. The kernel would return EINTR from it, and now starts it again unless a handler runs.
func readRegisters(thread int) (registers, error) {
	const restartWithoutHandler = 514
	var r unix.PtraceRegs
	if err := unix.PtraceGetRegs(thread, &r); err != nil {
		return nil, err
	}
	if int64(r.Orig_rax) >= 0 && r.Orig_rax != unix.SYS_CLOSE && int64(r.Rax) == -int64(unix.EINTR) {
		r.Rax = 1<<64 - restartWithoutHandler
		_ = unix.PtraceSetRegs(thread, &r)
	}
	known := registers{}
	for number, value := range []uint64{r.Rax, r.Rdx, r.Rcx, r.Rbx, r.Rsi, r.Rdi, r.Rbp, r.Rsp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15, r.Rip} {
		known[uint64(number)] = value
	}
	return known, nil
}
