//go:build linux

package route

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/hlog"
	"github.com/hpclog/hpclog/internal/sys"
)

func TestPackedBatchOfAStalledFileGoesToTheStore(t *testing.T) {
	p, store := newProcess(t, "run.hlog"), &memoryStore{files: map[string][]byte{}}
	p.Store, p.Wait = store, 100*time.Millisecond
	path := filepath.Join(p.dir, "run.hlog")
	if err := syscall.Mkfifo(path, 0o600); err != nil { // opening it waits for a reader
		t.Fatal(err)
	}
	site, _ := record.NewSite(record.Statement{Place: record.Place{Channel: "test"}, Text: "record", Syntax: record.SyntaxLiteral})
	var raw []byte
	for range 50 {
		raw = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(raw, uint64(record.NewHeader(record.HeaderBytes, record.Info, 1, 7))), 0)
	}
	var batch Packed
	for len(raw) > 0 {
		bytes, _ := batch.AddRun(&Run{Raw: raw, Most: 50, Clock: new(sys.TickConverter), Statement: site, Site: site, Process: p.Process})
		raw = raw[bytes:]
	}

	r := New(p.Options)
	if !r.TakesPacked() || !r.DeliverPacked(&batch) || r.TakesPacked() {
		t.Fatal("the stalled file does not hold the batch, or takes another")
	}
	if saved, _ := store.Read(store.Names()[0]); len(hlog.DecodeAll(saved)) != 50 {
		t.Errorf("the store has %d records", len(hlog.DecodeAll(saved)))
	}
	written := make(chan []byte)
	go func() { data, _ := os.ReadFile(path); written <- data }()
	r.lanes[0].wait(time.Minute)
	r.Close()
	if got := len(hlog.DecodeAll(<-written)); got != 50 || len(store.Names()) > 0 {
		t.Errorf("the file has %d records, and the store %v", got, store.Names())
	}
}
