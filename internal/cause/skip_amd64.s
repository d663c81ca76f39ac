#include "textflag.h"

#define EACH(byte, register) \
	MOVQ       $(byte*0x0101010101010101), AX; \
	MOVQ       AX, register;                   \
	PUNPCKLQDQ register, register

// func skipPlain(text []byte) int
TEXT ·skipPlain(SB), NOSPLIT, $0-32
	MOVQ text_base+0(FP), SI
	MOVQ text_len+8(FP), DX
	SUBQ $18, DX // the last place from which 16 words of 3 letters can be read
	XORQ CX, CX
	EACH(0x20, X8)  // makes a letter lower case
	EACH(0x6e, X9)  // n
	EACH(0x61, X10) // a
	EACH(0x69, X11) // i
	EACH(0x66, X12) // f

next:
	CMPQ     CX, DX
	JGT      done
	MOVOU    (SI)(CX*1), X0
	MOVOU    1(SI)(CX*1), X1
	MOVOU    2(SI)(CX*1), X2
	POR      X8, X0
	POR      X8, X1
	POR      X8, X2
	MOVO     X0, X3
	MOVO     X1, X4
	MOVO     X2, X5
	PCMPEQB  X9, X0
	PCMPEQB  X10, X1
	PCMPEQB  X9, X2
	PAND     X1, X0
	PAND     X2, X0
	PCMPEQB  X11, X3
	PCMPEQB  X9, X4
	PCMPEQB  X12, X5
	PAND     X4, X3
	PAND     X5, X3
	POR      X3, X0
	PMOVMSKB X0, AX
	BSFL     AX, AX
	JNZ      found
	ADDQ     $16, CX
	JMP      next

found:
	ADDQ AX, CX

done:
	MOVQ CX, ret+24(FP)
	RET
