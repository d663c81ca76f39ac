package tape

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func newWriter(t *testing.T) *Writer {
	file, err := Create()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(file.Close)
	return &Writer{File: file}
}

func collect(tapes ...*Tape) (all []Record) {
	for r := range Read(tapes, func(*Record) bool { return true }).All {
		all = append(all, *r)
	}
	return all
}

func TestTapesGiveBackTheirRecordsAndHoldBackLittle(t *testing.T) {
	w, random := newWriter(t), rand.New(rand.NewPCG(33, 3))
	want := make([][]Record, 300)
	for range want {
		w.NewTape()
	}
	for i := range 30_000 {
		at := random.IntN(1 + random.IntN(len(want)))
		r := Record{Time: random.Int64N(1 << 60), Statement: random.Uint64(), Thread: random.Int32(), Level: 2, Channel: "c", Text: strings.Repeat(fmt.Sprint(i), random.IntN(150))}
		want[at] = append(want[at], r)
		if w.Add(w.tapes[at], &r); w.pending > writerBytes+chunkBytes {
			t.Fatalf("%d bytes are held back", w.pending)
		}
	}
	w.Flush()
	for at := range want {
		if !slices.Equal(collect(w.tapes[at]), want[at]) {
			t.Fatalf("tape %d has other records (%v)", at, w.File.Err())
		}
	}
}

func TestRecordsOfSeveralOutputsComeOnceAndInOrder(t *testing.T) {
	w := newWriter(t)
	for _, texts := range []string{"1a 1a 1b 3d", "1a 1a 1b 3d", "1b 2c 3d"} {
		tape := w.NewTape()
		for text := range strings.FieldsSeq(texts) {
			w.Add(tape, &Record{Time: 1000 * int64(text[0]), Text: text})
		}
	}
	w.Flush()
	var got string
	for _, r := range collect(w.tapes...) {
		got += r.Text
	}
	if got != "1a1a1b2c3d" {
		t.Errorf("got %s", got)
	}
}

func TestFailedWriteIsAnError(t *testing.T) {
	w := newWriter(t)
	w.Add(w.NewTape(), &Record{Text: "x"})
	w.File.Close()
	if w.Flush(); w.File.Err() == nil || !strings.Contains(w.File.Err().Error(), "TMPDIR") {
		t.Errorf("got %v", w.File.Err())
	}
}
