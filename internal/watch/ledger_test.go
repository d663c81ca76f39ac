package watch

import (
	"math/rand/v2"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
)

func see(l *Ledger, kind record.Kind, line, address, bytes int) (warned bool) {
	e := record.New(record.Place{Line: line}, record.Debug, "", record.String(record.SpaceKey, "host"), record.Int(record.AddressKey, address), record.Int(record.BytesKey, bytes))
	e.Site.Kind = kind
	_, warned = l.see(&e)
	return warned
}

func TestReportMatchesAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var l Ledger
	live, bySite, sum, peak := map[int][2]int{}, map[int]int{}, 0, 0
	for step := range 60000 {
		address, line, bytes := random.IntN(5000), random.IntN(20), 1+random.IntN(1<<20)
		// The second half only frees, so that the table shrinks.
		if b, taken := live[address]; !taken && step < 40000 && random.IntN(9) > 0 {
			see(&l, record.KindAllocated, line, address, bytes)
			live[address], bySite[line], sum = [2]int{line, bytes}, bySite[line]+bytes, sum+bytes
			peak = max(peak, sum)
		} else if see(&l, record.KindFreed, line, address, 0) == taken {
			t.Fatalf("step %d: a free of a block that is live (%v) was misjudged", step, taken)
		} else {
			delete(live, address)
			bySite[b[0]], sum = bySite[b[0]]-b[1], sum-b[1]
		}
	}
	report := l.report(atExit)
	if int(report[0].Field(record.BytesKey).Number) != sum || int(report[0].Field("peak_bytes").Number) != peak || l.spaces["host"].most > 8*len(live)+1100 {
		t.Errorf("%s, want %d and a peak of %d", report[0].Message(), sum, peak)
	}
	before := sum
	for _, e := range report[1:] {
		bytes := int(e.Field(record.BytesKey).Number)
		if bytes != bySite[e.Site.Line] || bytes > before {
			t.Errorf("line %d: %d bytes after %d, want %d", e.Site.Line, bytes, before, bySite[e.Site.Line])
		}
		before, sum = bytes, sum-bytes
	}
	if sum != 0 {
		t.Errorf("%d bytes are not listed", sum)
	}
}

func TestFreeThatIsLoggedLateIsNoFault(t *testing.T) {
	var l Ledger
	see(&l, record.KindAllocated, 1, 16, 100)
	see(&l, record.KindAllocated, 2, 16, 200)
	if see(&l, record.KindFreed, 3, 16, 0) || l.report(atExit)[1].Site.Line != 2 || see(&l, record.KindFreed, 3, 16, 0) {
		t.Error("the frees did not match the allocations in order")
	}
}
