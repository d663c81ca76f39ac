package hlog

import "encoding/binary"

// input reads the parts of a block. After the first that is missing, all are empty.
type input struct {
	rest   []byte
	failed bool
}

func (in *input) unsigned() uint64 {
	if len(in.rest) > 0 && in.rest[0] < 0x80 {
		n := in.rest[0]
		in.rest = in.rest[1:]
		return uint64(n)
	}
	n, size := binary.Uvarint(in.rest)
	if size <= 0 {
		*in = input{failed: true}
		return 0
	}
	in.rest = in.rest[size:]
	return n
}

func unzigzag(n uint64) uint64 { return n>>1 ^ -(n & 1) }

func (in *input) signed() int64 { return int64(unzigzag(in.unsigned())) }

func (in *input) take(size uint64) []byte {
	if size > uint64(len(in.rest)) {
		*in = input{failed: true}
		return nil
	}
	taken := in.rest[:size]
	in.rest = in.rest[size:]
	return taken
}

func (in *input) text() []byte { return in.take(in.unsigned()) }
