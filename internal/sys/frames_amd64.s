#include "textflag.h"

// func ReturnPC(depth int) uintptr
TEXT ·ReturnPC(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ depth+0(FP), CX
	MOVQ BP, AX

next:
	TESTQ AX, AX
	JZ    done
	DECQ  CX
	JL    found
	MOVQ  (AX), AX
	JMP   next

found:
	MOVQ 8(AX), AX

done:
	MOVQ AX, ret+8(FP)
	RET

// func goroutine() unsafe.Pointer
TEXT ·goroutine(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ TLS, CX
	MOVQ 0(CX)(TLS*1), AX
	MOVQ AX, ret+0(FP)
	RET
