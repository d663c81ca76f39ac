package report

import (
	"bytes"
	"encoding/binary"

	"github.com/klauspost/compress/zlib"

	"github.com/hpclog/hpclog/internal/present/report/numbers"
)

// A block is some records, as page/src/blocks.ts reads them. Records of one statement mostly differ in their
// numbers alone. So each text is split into a shape, which has a hole for each number, and those numbers.
// The numbers for one hole of one shape stand together, where they compress best, and where a chart finds them.
//
//	varints    the number of records, of shapes, and of bytes in all texts with an end each
//	varints    for each record, the microseconds of its host's clock less those of the record before, zigzag-encoded
//	varints    for each record, its origin
//	varints    for each record, its shape
//	each shape its numbers.Shape.Text and an end; and for each hole: a varint of its quantity or 0,
//	           a varint of the bytes that follow, and each record's number, with an end
//
// A log's text has its control characters escaped, so it has no end of its own.
type block struct {
	// id is that of no other block.
	id                      int
	records, textBytes      int
	time                    int64
	times, origins, shapeOf []byte
	shapes                  []*numbers.Shape
	// columns has those of each shape in turn.
	columns [][]byte

	// These keep their memory from one use of the block to the next.
	texts  []byte
	writer *zlib.Writer
}

const end = 0

// blockBytes is large enough to compress well, and small enough to share the work between cores.
const blockBytes = 2 << 20

// add reports whether the block is full now.
func (b *block) add(line numbers.Line, nanos int64, origin int) (full bool) {
	if line.Block != b.id {
		line.Block, line.Number, line.FirstColumn = b.id, len(b.shapes), len(b.columns)
		b.shapes = append(b.shapes, line.Shape)
		for range line.Holes {
			if len(b.columns) == cap(b.columns) {
				b.columns = append(b.columns, nil)
			} else {
				b.columns = b.columns[:len(b.columns)+1]
			}
		}
	}
	time := nanos / 1000
	b.times, b.origins = binary.AppendVarint(b.times, time-b.time), binary.AppendUvarint(b.origins, uint64(origin))
	b.shapeOf = binary.AppendUvarint(b.shapeOf, uint64(line.Number))
	b.records, b.time, b.textBytes = b.records+1, time, b.textBytes+len(line.Body)+1
	for i, h := range line.Holes {
		column := &b.columns[line.FirstColumn+i]
		*column = append(append(*column, line.Body[h.From:h.To]...), end)
	}
	return b.textBytes >= blockBytes
}

// encode returns the compressed block, and empties b.
func (b *block) encode() []byte {
	var counts []byte
	for _, count := range []int{b.records, len(b.shapes), b.textBytes} {
		counts = binary.AppendUvarint(counts, uint64(count))
	}
	texts, columns := b.texts[:0], b.columns
	for _, shape := range b.shapes {
		texts = append(append(texts, shape.Text...), end)
		for _, q := range shape.Quantities {
			id := 0
			if q != nil {
				id = q.ID
			}
			texts = append(binary.AppendUvarint(binary.AppendUvarint(texts, uint64(id)), uint64(len(columns[0]))), columns[0]...)
			columns[0], columns = columns[0][:0], columns[1:]
		}
	}
	packed := b.compress(counts, b.times, b.origins, b.shapeOf, texts)
	*b = block{times: b.times[:0], origins: b.origins[:0], shapeOf: b.shapeOf[:0], shapes: b.shapes[:0], columns: b.columns[:0], texts: texts, writer: b.writer}
	return packed
}

// compress gives each part its own codes, in one stream that a browser can inflate.
func (b *block) compress(parts ...[]byte) []byte {
	if b.writer == nil {
		b.writer, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid, and writing to memory cannot fail
	}
	var out bytes.Buffer
	b.writer.Reset(&out)
	for _, part := range parts {
		_, _ = b.writer.Write(part)
		_ = b.writer.Flush()
	}
	_ = b.writer.Close()
	return out.Bytes()
}
