//go:build linux

package serve

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
)

func finding(kind record.Kind, message string) []drain.Finding {
	return []drain.Finding{{Event: record.NewOfKind(kind, record.Place{Channel: "test"}, record.Error, message)}}
}

// heldObserver says when it has begun with records, and answers them after resume is closed.
func heldObserver(kind record.Kind, answer []drain.Finding) (o *observer, begun, resume chan struct{}) {
	begun, resume = make(chan struct{}, 100), make(chan struct{})
	return &observer{kind, func(news *drain.News) []drain.Finding {
		if news.Occasion != drain.Records {
			return nil
		}
		begun <- struct{}{}
		<-resume
		return answer
	}}, begun, resume
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (p *program) awaitOutput(text string) {
	p.Helper()
	for deadline := time.Now().Add(30 * time.Second); !strings.Contains(p.stdout(), text); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("%q is not written", text)
		}
	}
}

func TestSlowObserverDelaysNoRecordEvenDuringAFlush(t *testing.T) {
	o, begun, resume := heldObserver(record.KindFreed, finding(record.KindBadFree, "finding"))
	p := newProgram(t, t.TempDir(), 7, messagesOnly, o)
	p.options.Patience = time.Hour
	thread := p.start().newThread(7)
	thread.log(record.KindFreed, record.Debug, "observed")
	flushed := p.Link.Request(true)
	p.await("the observer", begun)
	thread.info("later")
	if p.sync(); p.stdout() != "observed\nlater\n" || isClosed(flushed) {
		t.Fatalf("flushed: %v; stdout: %q", isClosed(flushed), p.stdout())
	}
	close(resume)
	if p.await("the flush", flushed); p.stdout() != "observed\nlater\nfinding\n" {
		t.Errorf("stdout: %q", p.stdout())
	}
	p.end()
}

func TestObserverThatPanicsIsReportedOnceAndCostsNoOther(t *testing.T) {
	var seen atomic.Int32
	p := newProgram(t, t.TempDir(), 7, messagesOnly,
		&observer{record.KindFault, func(*drain.News) []drain.Finding { panic("oh") }},
		&observer{record.KindFault, func(news *drain.News) []drain.Finding { seen.Add(int32(len(news.Events))); return nil }}).start()
	thread := p.newThread(7)
	for range 3 {
		thread.log(record.KindFault, record.Fatal, "only for observers")
		thread.info("record")
		p.sync()
	}
	if p.end(); p.stdout() != "record\nrecord\nrecord\n" || seen.Load() != 3 || strings.Count(p.stderr(), "the test observer has failed, and is off from now on: panic: oh") != 1 {
		t.Errorf("the other observer saw %d; stdout: %q; stderr:\n%s", seen.Load(), p.stdout(), p.stderr())
	}
}

func TestDyingThreadWaitsForItsReportAndItsFaultOutlivesTheDrain(t *testing.T) {
	o, begun, resume := heldObserver(record.KindFaultFatal, finding(record.KindCrash, "report"))
	p := newProgram(t, t.TempDir(), 7, messagesOnly, o)
	p.options.Patience = time.Hour
	dying, other := p.start().newThread(7), p.newThread(8)
	waiting := func() (records int) { // what a drain that took over would find
		for _, ring := range p.journal.OpenRings(nil, true) {
			ring.Refresh()
			records += ring.Waiting()
		}
		return records
	}
	dying.log(record.KindFaultFatal, record.Fatal, "fault")
	synced := p.Link.Request(false)
	p.await("the observer", begun)
	for range 100000 { // more than the ring holds
		other.info("another thread")
	}
	other.info("last")
	if p.awaitOutput("last\n"); isClosed(synced) || waiting() == 0 {
		t.Fatalf("synced: %v, with %d records in the rings", isClosed(synced), waiting())
	}
	close(resume)
	if p.await("the sync", synced); !strings.HasSuffix(p.stdout(), "last\nreport\n") || waiting() > 0 {
		t.Errorf("%d records stay in the rings, or the report is not written", waiting())
	}
	p.end()
}

func TestStuckObserverKeepsNobodyWaitingForEver(t *testing.T) {
	o, _, resume := heldObserver(record.KindFaultFatal, nil)
	defer close(resume)
	p := newProgram(t, t.TempDir(), 7, messagesOnly, o)
	p.options.Patience = 50 * time.Millisecond
	p.start().newThread(7).log(record.KindFaultFatal, record.Fatal, "fault")
	p.sync()
	if p.end(); strings.Count(p.stderr(), "the test observer has not finished") != 1 {
		t.Errorf("stderr:\n%s", p.stderr())
	}
}

func TestObserverThatFallsFarBehindIsToldOfWhatItMissed(t *testing.T) {
	const count = 4 * drain.MaxQueueBytes / 1000
	for _, stalls := range []bool{false, true} {
		var seen int
		var lossy bool
		resume := make(chan struct{})
		p := newProgram(t, t.TempDir(), 7, "HPCLOG_TRACE=all HPCLOG_OUTPUT=stdout?pattern={level}", &observer{record.KindFreed, func(news *drain.News) []drain.Finding {
			if stalls {
				<-resume
			}
			time.Sleep(time.Millisecond)
			seen, lossy = seen+len(news.Events), news.Lossy
			return nil
		}}).start()
		thread := p.newThread(7)
		for range count {
			thread.log(record.KindFreed, record.Debug, strings.Repeat("x", 1000))
		}
		p.sync()
		close(resume)
		if p.end(); strings.Count(p.stdout(), "\n") != count || lossy != stalls || (seen < count) != stalls {
			t.Errorf("stalls: %v; it saw %d of %d, lossy: %v; %d are written", stalls, seen, count, lossy, strings.Count(p.stdout(), "\n"))
		}
	}
}

func TestLaterObserverHearsOfACrashBeforeTheEndRecord(t *testing.T) {
	answer := func(kind record.Kind, message string) func(*drain.News) []drain.Finding {
		return func(news *drain.News) []drain.Finding {
			if news.Occasion == drain.Records {
				return finding(kind, message)
			}
			return nil
		}
	}
	p := newProgram(t, t.TempDir(), 7, "HPCLOG_OUTPUT=run.log?pattern={msg}",
		&observer{record.KindPanic, answer(record.KindCrash, "report")}, &observer{record.KindCrash, answer(record.KindLiveBlocks, "blocks")}).start()
	p.newThread(7).log(record.KindPanic, record.Fatal, "")
	if p.end(); !strings.HasSuffix(p.read(p.dir+"/run.log"), "\nreport\nblocks\nend\n") {
		t.Errorf("the file:\n%s", p.read(p.dir+"/run.log"))
	}
}

func TestFlightRecorderIsWrittenAtTheFaultAndNotAtItsReport(t *testing.T) {
	o, begun, resume := heldObserver(record.KindFaultFatal, finding(record.KindCrash, "report"))
	p := newProgram(t, t.TempDir(), 7, "HPCLOG_RECORD=all HPCLOG_RECORD_SIZE=4KiB HPCLOG_OUTPUT=stdout?pattern={msg}", o).start()
	dying, other := p.newThread(7), p.newThread(8)
	dying.info("last words")
	dying.log(record.KindFaultFatal, record.Fatal, "fault")
	p.await("the observer", begun)
	for range 100000 {
		other.info("another thread")
	}
	close(resume)
	if p.end(); !strings.HasSuffix(p.stdout(), "\nlast words\nflight recorder ends\nreport\n") {
		t.Errorf("stdout: %.300q", p.stdout())
	}
}

func TestWriterHearsWhenItsWithheldRingIsReleased(t *testing.T) {
	o, begun, resume := heldObserver(record.KindAllocationFailed, finding(record.KindPlain, "finding"))
	p := newProgram(t, t.TempDir(), 7, "HPCLOG_TRACE=all HPCLOG_OUTPUT=stdout?pattern={msg}", o).start()
	p.newThread(7).log(record.KindAllocationFailed, record.Error, "failed")
	p.await("the observer", begun)
	p.awaitOutput("failed\n")
	p.busy.Lock() // between two passes
	progress := p.Link.Progress()
	p.busy.Unlock()
	close(resume)
	p.await("progress", progress)
	p.end()
}

func TestLateFindingKeepsTheTimeOfItsCause(t *testing.T) {
	answer := finding(record.KindBadFree, "finding")
	answer[0].Event.Time = 1e9
	o, begun, resume := heldObserver(record.KindFreed, answer)
	p := newProgram(t, t.TempDir(), 7, "HPCLOG_TRACE=all HPCLOG_OUTPUT=stdout", o).start()
	p.newThread(7).log(record.KindFreed, record.Debug, "cause")
	p.await("the observer", begun)
	p.awaitOutput("cause")
	close(resume)
	if p.end(); !strings.Contains(p.stdout(), "\n[test][1970-01-01T00:00:01.000000Z]") {
		t.Errorf("stdout:\n%s", p.stdout())
	}
}
