#include "textflag.h"

// func ReturnPC(depth int) uintptr
TEXT ·ReturnPC(SB), NOSPLIT|NOFRAME, $0-16
	MOVD depth+0(FP), R1
	MOVD R29, R0

next:
	CBZ  R0, done
	CBZ  R1, found
	SUB  $1, R1
	MOVD (R0), R0
	B    next

found:
	MOVD 8(R0), R0

done:
	MOVD R0, ret+8(FP)
	RET

// func goroutine() unsafe.Pointer
TEXT ·goroutine(SB), NOSPLIT|NOFRAME, $0-8
	MOVD g, R0
	MOVD R0, ret+0(FP)
	RET
