//go:build linux

package journal

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

func newJournal(t *testing.T) *Journal {
	t.Helper()
	j, err := Create(Identify(os.Getpid()), []string{t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(j.Close)
	config, _ := settings.Compile(new(settings.Origin))
	if err := j.CreateTable(config); err != nil {
		t.Fatal(err)
	}
	return j
}

func TestWritersThatDefineTogetherEachGetTheirOwnSites(t *testing.T) {
	j := newJournal(t)
	const writers, each = 4, 500
	var ids [writers][each]uint32
	var defining sync.WaitGroup
	for writer := range writers {
		defining.Go(func() {
			definer := j.NewDefiner()
			for line := range each {
				ids[writer][line] = definer.Define(record.MessageSite(record.Place{Channel: fmt.Sprint("w", writer), Line: line}, record.KindFreed, nil).Definition)
			}
		})
	}
	defining.Wait()
	sites := j.NewSites()
	for writer := range writers {
		for line, id := range ids[writer] {
			if site := sites.ByID(id); site == nil || site.Channel != fmt.Sprint("w", writer) || site.Line != line || site.Kind != record.KindFreed {
				t.Fatalf("site %d of writer %d reads as %+v", line, writer, site)
			}
		}
	}
	if sites.ByID(3) != nil || sites.ByID(record.SitePadding) != nil {
		t.Error("an id outside the definitions has a site")
	}
}

func TestLateRingsAreSmallerAndAllStayInTheBudget(t *testing.T) {
	j := newJournal(t)
	var sizes []int
	total := 0
	for w := j.NewWriter(false); w != nil; w = j.NewWriter(false) {
		sizes, total = append(sizes, len(w.data)), total+len(w.data)
	}
	if len(sizes) < 200 || total > int(j.Table.BudgetKiB)<<10 || !slices.Equal(slices.Compact(sizes), []int{1 << 20, 1 << 20 / SmallRingDivisor, 1 << 20 / TinyRingDivisor}) {
		t.Errorf("the rings take %d bytes: %v", total, sizes)
	}
	if j.NewWriter(true) == nil {
		t.Error("there is no common ring for the threads that got none")
	}
}

// A standby that starts while a short program closes its log must not take the journal for a dead one's.
func TestNoDrainBecomesActiveInAJournalHalfRemoved(t *testing.T) {
	for round := range 20 {
		j := newJournal(t)
		if locked, err := j.Lock(Tried); !locked {
			t.Fatal(err)
		}
		for ring := range 200 { // these make the removal last
			if err := j.root.WriteFile(fmt.Sprint(ringPrefix, ring), nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		standby, err := Open(j.Path)
		if err != nil {
			t.Fatal(err)
		}
		var removing sync.WaitGroup
		removing.Go(j.Remove)
		tookOver := false
		for !tookOver && !standby.Removed() {
			locked, err := standby.Lock(Tried)
			if tookOver = locked && !standby.Removed(); err == nil {
				standby.Unlock()
			}
		}
		removing.Wait()
		standby.Close()
		if tookOver {
			t.Fatalf("round %d: two drains are active", round)
		}
	}
}

func TestOpenRefusesWhatItMustNotUse(t *testing.T) {
	j := newJournal(t)
	j.Control.Version++
	if _, err := Open(j.Path); !errors.As(err, new(*VersionError)) {
		t.Errorf("another version: %v", err)
	}
	j.Control.Guard = 0
	if again, err := Open(j.Path); err != nil {
		t.Errorf("a stray write was taken for another version: %v", err)
	} else {
		again.Close()
	}
	if err := os.Chmod(j.Path, 0o750); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(j.Path); err == nil {
		t.Error("a folder that others can read was opened")
	}
}
