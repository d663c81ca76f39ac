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
const Version = 2

// kindsSince is the first version whose sites have a kind.
const kindsSince = 2

// Magic starts every block. Its first byte starts no UTF-8 text.
const Magic = "\x89HLG"

// A block's header holds the magic, the version (1 byte), the payload's length
// (3), the stream (4) and the checksum (4).
const (
	HeaderBytes = 16
	// MaxPayload is room for the largest record with its definition.
	MaxPayload = 1 << 20

	// blockTarget is the size at which a block ends, and so the most that one
	// damaged byte loses. Only a block with a single large record is larger.
	blockTarget = 32 << 10
	// A new stream, which defines its sites again, starts after streamTarget bytes.
	// That bounds the damage if both copies of a definition are lost. A stream with
	// many sites goes on until it is recordShare times as large as their definitions.
	streamTarget, recordShare = 1 << 20, 16
	// siteTarget bounds the definitions that a reader has to keep.
	siteTarget = 4 << 20
)

// Each entry of a payload starts with a tag. From tagRecord on, the tag holds a
// record's site and level.
const (
	tagSite = iota
	tagProcess
	tagThread
	tagRecord = 8
)

// A short string is not stored again if it equals the last one that had the
// same position, modulo repeatSlots, in a record of the block.
const (
	repeatSlots    = 8
	maxRepeatBytes = 255
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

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

// Intact reports whether a whole block matches its checksum.
func Intact(block []byte) bool { return binary.LittleEndian.Uint32(block[12:]) == checksum(block) }
