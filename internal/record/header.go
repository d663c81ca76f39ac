package record

import "encoding/binary"

// Header is the first word of a record in a ring.
type Header uint64

// NewHeader returns the header of a record of that many bytes, a multiple of 8.
func NewHeader(bytes int, level Level, site uint32, thread int32) Header {
	return Header(bytes/8) | Header(level)<<LevelShift | Header(site)<<SiteShift | Header(thread)<<ThreadShift
}

// ReadHeader returns the header and the tick of the record that raw begins with.
func ReadHeader(raw []byte) (_ Header, tick uint64) {
	return Header(binary.LittleEndian.Uint64(raw)), binary.LittleEndian.Uint64(raw[8:])
}

// Bytes returns the record's size, with header and padding.
func (h Header) Bytes() int { return int(h&(1<<LevelShift-1)) * 8 }

// Level returns its level.
func (h Header) Level() Level { return Level(h>>LevelShift) & 7 }

// Site returns its site's id.
func (h Header) Site() uint32 { return uint32(h>>SiteShift) & SitePadding }

// Thread returns its thread's id.
func (h Header) Thread() int32 { return int32(h >> ThreadShift) }

// Alike reports whether two headers differ in nothing but the size.
func (h Header) Alike(other Header) bool { return (h^other)>>LevelShift == 0 }
