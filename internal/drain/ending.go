//go:build linux

package drain

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/pipeline"
	"github.com/hpclog/hpclog/internal/record"
)

// reopen notes that records have come after the end record.
func (d *Drain) reopen() {
	if t := d.journal.Table; t.Ended != 0 {
		t.Ended, t.Writing = 0, 1
	}
}

// end writes the closing reports and the end record. The channels are those
// that the journal does not know of.
func (d *Drain) end(channels []string, last bool, fields ...record.Field) {
	for _, ring := range d.rings {
		if ring.Damaged() {
			d.pipeline.Notice(record.Warn, fmt.Sprintf("the program wrote over the cursor of ring %d: an unknown number of its records are lost", ring.Index))
		}
	}
	d.reportRemoval()
	d.reportLosses()
	if !d.summed {
		d.summed = true
		for site, held := range d.sites.All {
			channels = append(channels, site.Channel)
			d.pipeline.ReportHeld(site.Place, site.Level, held)
		}
		d.pipeline.Hint(channels)
	}
	d.pipeline.End(last, fields...)
	if !d.recovery.Unsaved() {
		d.journal.Table.Ended, d.journal.Table.Writing = 1, 0
	}
}

// finish empties the journal of a host that is gone.
func (d *Drain) finish(status *syscall.WaitStatus) {
	d.hostGone, d.rescan = true, true
	d.checkGuards()
	d.pass()
	d.reportDevices()
	if t := d.journal.Table; t.Ended != 0 && (d.exited() || t.Postponed != 0) {
		d.pipeline.Suspend()
		d.pipeline.CloseSinks()
	} else {
		at := time.Now()
		if d.host != nil {
			at = d.host.goneAt
		}
		d.reportLastCalls(at)
		fields := d.pipeline.Died(pipeline.Death{
			Time:   at.UnixNano(),
			Exited: d.exited(), Status: status, Supervised: atomic.LoadUint32(&d.control.Supervisor) != 0,
			Unloaded:      atomic.LoadUint32(&d.control.Farewell) == journal.FarewellUnload && atomic.LoadUint32(&d.control.Writers) == 0,
			Signalled:     d.signalled(),
			ResidentBytes: d.journal.Table.ResidentBytes, Panic: d.readPanic(), Recovered: d.host == nil,
		})
		d.end(nil, true, fields...)
	}
}

// signalled reports whether hpclog run got the host's last signal too, or died of it.
func (d *Drain) signalled() bool {
	return atomic.LoadUint32(&d.control.Signalled) == journal.Marker || atomic.LoadUint32(&d.control.WaitStatus) == 0
}

func (d *Drain) readPanic() string {
	file, err := d.journal.OpenFile(journal.PanicFile, os.O_RDONLY)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return string(text)
}

func (d *Drain) remove() {
	d.pipeline.Ledger.Detach()
	d.journal.Remove()
	atomic.StoreUint32(&d.journal.Table.Finished, 1)
	d.detach()
}

// RunInHost drains in the host itself, until stop yields the channels that the
// program has named. It then removes the journal: native code that logs
// afterwards moves to a new one.
func (d *Drain) RunInHost(stop <-chan []string) {
	d.run(func() bool { return len(stop) > 0 })
	channels := <-stop

	atomic.StoreUint32(&d.journal.Table.Retired, 1)
	atomic.StoreUint32(&d.control.Attention, journal.AttentionAlways)
	d.journal.NextEpoch()
	if atomic.LoadUint32(&d.control.Writers) > 0 {
		// A native writer that missed the flag has published its record by
		// then. One that saw it checks whether its record was taken.
		time.Sleep(time.Millisecond)
	}
	d.hostGone, d.rescan = true, true
	d.serve()
	d.end(channels, true)
	d.remove()
}
