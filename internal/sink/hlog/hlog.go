// Package hlog is the binary log format, which docs/formats.md specifies.
//
// Files of every released version must stay readable: never change or reuse a
// number here. Package command tests samples of each version.
package hlog

import (
	"encoding/binary"
	"hash/crc32"
)

// Version is the newest format version, and the one that is written.
const Version = 3

// The first versions whose sites have a kind, and whose blocks have an index and columns.
const kindsSince, indexSince = 2, 3

// Magic starts every block. Its first byte starts no UTF-8 text.
const Magic = "\x89HLG"

// A block's header holds the magic, the version (1 byte), the payload's length
// (3), the stream (4) and the checksum (4).
const (
	HeaderBytes = 16
	// SealBytes is the size of a block's end: a second checksum, of the header and the index alone.
	SealBytes = 4
	// MaxPayload is room for the largest record with its definition.
	MaxPayload = 1 << 20

	// A block ends at blockRecords, or once its raw values and definitions take blockBytes. That is the most that one damaged byte loses.
	blockRecords, blockBytes = 4096, 64 << 10
	// A slice of sliceRecords stays in a core's nearest cache, and a reader of many files can hold one of each.
	sliceRecords = 256
	// A new stream, which defines its sites again, starts after streamTarget bytes.
	// That bounds the damage if both copies of a definition are lost. A stream with
	// many sites goes on until it is recordShare times as large as their definitions.
	streamTarget, recordShare = 1 << 20, 16
	// siteTarget bounds the definitions that a reader has to keep.
	siteTarget = 4 << 20

	// A string of up to maxRepeatBytes is not stored again if it equals the one before.
	maxRepeatBytes = 255
	// A site's sample has its first record's strings of up to maxSampleBytes.
	maxSampleBytes = 64
)

// An index begins with a bit for each level in the block, and these.
const (
	recordsCompressed = 0x40
	sitesCompressed   = 0x80
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum passes over the place where the header holds it.
func checksum(block []byte) uint32 {
	return crc32.Update(crc32.Checksum(block[:12], castagnoli), castagnoli, block[HeaderBytes:])
}

// Header is the start of a block.
type Header struct {
	Version int
	Payload int
	Stream  uint32
}

// ParseHeader reads HeaderBytes bytes that start with Magic.
func ParseHeader(data []byte) Header {
	word := binary.LittleEndian.Uint32(data[4:])
	return Header{Version: int(word & 0xff), Payload: int(word >> 8), Stream: binary.LittleEndian.Uint32(data[8:])}
}

// HasIndex is false for the blocks of early versions, which say nothing of what they hold.
func (h Header) HasIndex() bool { return h.Version >= indexSince }

// Intact reports whether a whole block matches its checksum.
func Intact(block []byte) bool { return binary.LittleEndian.Uint32(block[12:]) == checksum(block) }

// FrontBytes returns the size of a block's header and index, or 0 if that is not possible. It needs HeaderBytes+SealBytes bytes.
func FrontBytes(block []byte) int {
	index, size := binary.Uvarint(block[HeaderBytes : HeaderBytes+SealBytes])
	if size <= 0 || size+int(index)+SealBytes > ParseHeader(block).Payload {
		return 0
	}
	return HeaderBytes + size + int(index)
}

// Sealed reports whether a block's header and index match its last bytes. If so, the index
// is sound and the block has its full length, so a reader may pass over what lies between.
func Sealed(front, seal []byte) bool { return binary.LittleEndian.Uint32(seal) == checksum(front) }
