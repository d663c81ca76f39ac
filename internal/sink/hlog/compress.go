package hlog

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Fewer bytes than worthCompressing seldom gain as much as zstd's frame takes.
const worthCompressing = 128

// compressors are pooled, since each takes a megabyte and a node has a hundred writers.
var compressors = sync.Pool{New: func() any {
	c, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(2*blockBytes),
		zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true)) // the options are valid
	return c
}}

var decompressor = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxPayload), zstd.WithDecoderConcurrency(0))
	return d
})

// appendCompressed adds data as it is, and reports false, unless compressing makes it smaller.
func appendCompressed(dst, data []byte) (_ []byte, compressed bool) {
	if len(data) >= worthCompressing {
		c := compressors.Get().(*zstd.Encoder)
		defer compressors.Put(c)
		if with := c.EncodeAll(data, dst); len(with)-len(dst) < len(data) {
			return with, true
		}
	}
	return append(dst, data...), false
}
