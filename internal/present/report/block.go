package report

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/klauspost/compress/zlib"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

// A block is some records, as page/src/blocks.ts reads them. Records of one statement mostly differ in their
// numbers alone. So each text is split into a shape, which has a hole for each number, and those numbers.
// The numbers for one hole of one shape stand together, where they compress best.
//
//	varints    the number of records, of shapes, and of bytes in all texts with an end each
//	varints    for each record, the microseconds of its host's clock less those of the record before, zigzag-encoded
//	varints    for each record, its origin
//	varints    for each record, its shape
//	each shape its level as a digit, channel, tab, place, tab, text with holes, end; and for each hole:
//	           a varint of the bytes that follow, and each record's number, with an end
//
// A log's text has its control characters escaped, so it has no hole or end of its own.
type block struct {
	records        int
	time           int64
	times, origins []byte
	// lines has for each record its level, channel and place, an end, its text, and an end.
	lines, scratch []byte

	// These keep their memory from one use of the block to the next.
	shapes map[string]*shape
	writer *zlib.Writer
}

const end, hole = 0, 1

// blockBytes is large enough to compress well, and small enough to share the work between cores.
const blockBytes = 2 << 20

// add reports whether the block is full now.
func (b *block) add(e *logfile.Entry, origin int) (full bool) {
	time := e.Time / 1000
	b.times, b.origins = binary.AppendVarint(b.times, time-b.time), binary.AppendUvarint(b.origins, uint64(origin))
	b.records, b.time = b.records+1, time
	place, body := e.Shown(&b.scratch)
	line := append(append(append(b.lines, '0'+byte(e.Level)), e.Channel...), '\t')
	b.lines = append(append(append(append(line, place...), '\t', end), body...), end)
	return len(b.lines) >= blockBytes
}

type shape struct {
	text    string
	columns [][]byte
	id      int // in the present block, or -1
}

// encode returns the compressed block, and empties b.
func (b *block) encode() []byte {
	const mostKept = 4096
	if b.shapes == nil || len(b.shapes) > mostKept {
		b.shapes = map[string]*shape{}
	}
	var shapes []*shape
	var ids, key []byte
	var numbers [][2]int
	textBytes := 0
	for rest := b.lines; len(rest) > 0; {
		var head, text []byte
		head, rest = cutAtEnd(rest)
		text, rest = cutAtEnd(rest)
		key, numbers = split(append(key[:0], head...), numbers[:0], text)
		s := b.shapes[string(key)]
		if s == nil {
			s = &shape{string(key), make([][]byte, len(numbers)), -1}
			b.shapes[s.text] = s
		}
		if s.id < 0 {
			s.id, shapes = len(shapes), append(shapes, s)
		}
		for i, at := range numbers {
			s.columns[i] = append(s.columns[i], text[at[0]:at[1]]...)
			s.columns[i] = append(s.columns[i], end)
		}
		ids, textBytes = binary.AppendUvarint(ids, uint64(s.id)), textBytes+len(text)+1
	}
	var counts []byte
	for _, count := range []int{b.records, len(shapes), textBytes} {
		counts = binary.AppendUvarint(counts, uint64(count))
	}
	texts := b.lines[:0]
	for _, s := range shapes {
		texts, s.id = append(append(texts, s.text...), end), -1
		for i, column := range s.columns {
			texts, s.columns[i] = append(binary.AppendUvarint(texts, uint64(len(column))), column...), column[:0]
		}
	}
	packed := b.compress(counts, b.times, b.origins, ids, texts)
	b.records, b.time, b.times, b.origins, b.lines = 0, 0, b.times[:0], b.origins[:0], b.lines[:0]
	return packed
}

func cutAtEnd(data []byte) (before, after []byte) {
	at := bytes.IndexByte(data, end)
	return data[:at], data[at+1:]
}

// Classes of bytes.
const (
	inWord   = 1 << iota // a digit after this belongs to a name, as in x1
	inNumber             // continues a number, which may be hexadecimal
)

var classes = func() (classes [256]uint8) {
	for _, c := range "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" {
		classes[c] |= inWord
	}
	for _, c := range "0123456789.abcdefx" {
		classes[c] |= inNumber
	}
	return classes
}()

// split appends the shape of text to key, and where its numbers begin and end to numbers.
func split(key []byte, numbers [][2]int, text []byte) ([]byte, [][2]int) {
	copied := 0
	for at := nextDigit(text, 0); at < len(text); at = nextDigit(text, at+1) {
		if at > 0 && classes[text[at-1]]&inWord != 0 {
			continue
		}
		from := at
		for at++; at < len(text) && classes[text[at]]&inNumber != 0; {
			at++
		}
		key, numbers, copied = append(append(key, text[copied:from]...), hole), append(numbers, [2]int{from, at}), at
	}
	return append(key, text[copied:]...), numbers
}

// nextDigit returns the place of the first digit from at on, or one past the text. It looks at eight bytes at a time.
func nextDigit(text []byte, at int) int {
	const ones = 0x01010101_01010101
	for ; at+8 <= len(text); at += 8 {
		// Digits become 0 to 9, and adding then sets the top bit of every other byte.
		word := binary.LittleEndian.Uint64(text[at:]) ^ '0'*ones
		if digits := ^(word&(0x7f*ones) + (0x80-10)*ones | word) & (0x80 * ones); digits != 0 {
			return at + bits.TrailingZeros64(digits)/8
		}
	}
	for at < len(text) && text[at]-'0' > 9 {
		at++
	}
	return at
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
