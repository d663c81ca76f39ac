#include "textflag.h"

// func passAVX2(s *sieve, data []byte) int
TEXT ·passAVX2(SB), NOSPLIT, $0-40
	MOVQ s+0(FP), DI
	MOVQ data_base+8(FP), SI
	MOVQ data_len+16(FP), CX
	SUBQ $35, CX // a step reads 32 bytes from each of four places
	XORQ AX, AX

	VBROADCASTI128 0(DI), Y8   // prints
	VBROADCASTI128 16(DI), Y9
	VBROADCASTI128 32(DI), Y10
	VBROADCASTI128 48(DI), Y11
	VBROADCASTI128 64(DI), Y12 // exceptions
	MOVL           $0x20, DX
	VMOVD          DX, X13
	VPBROADCASTB   X13, Y13
	VPXOR          Y14, Y14, Y14
	JMP            check

	PCALIGN $32

step:
	VMOVDQU (SI)(AX*1), Y0
	VPSHUFB Y0, Y8, Y1
	VPSHUFB 1(SI)(AX*1), Y9, Y2
	VPSHUFB 2(SI)(AX*1), Y10, Y3
	VPSHUFB 3(SI)(AX*1), Y11, Y4
	VPAND   Y2, Y1, Y1
	VPAND   Y4, Y3, Y3
	VPAND   Y3, Y1, Y1           // bitsAt

	VPSHUFB  Y0, Y12, Y2
	VPCMPEQB Y0, Y2, Y2
	VPCMPGTB Y0, Y13, Y3
	VPXOR    Y3, Y2, Y2  // isUnusual

	VPOR      Y2, Y1, Y1
	VPCMPEQB  Y14, Y1, Y1
	VPMOVMSKB Y1, DX
	INCL      DX          // 0 if all 32 bits were set, and else its lowest bit is the first that was not
	JNZ       found
	ADDQ      $32, AX

check:
	CMPQ AX, CX
	JLE  step
	JMP  done

found:
	BSFL DX, DX
	ADDQ DX, AX

done:
	VZEROUPPER
	MOVQ AX, ret+32(FP)
	RET
