//go:build linux

#include "textflag.h"

// func Counter() uint64
TEXT ·Counter(SB), NOSPLIT|NOFRAME, $0-8
	// Without the barrier the read may be done early, out of program order.
	ISB  $15
	MRS  CNTVCT_EL0, R0
	MOVD R0, ret+0(FP)
	RET
