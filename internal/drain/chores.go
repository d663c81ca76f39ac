//go:build linux

package drain

import (
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

const (
	sampleEvery = 100 * time.Millisecond
	tidyEvery   = 900 * time.Millisecond // each idle poll
)

// chores is the state of what the drain does between passes.
type chores struct {
	image                        uint32
	commands                     uint32
	largestBatch                 int // since the last tidying
	sampled, tidied              time.Time
	opened, overwritten, pending bool
	endedAtExit, summed, damaged bool
	removed                      bool
}

func newChores(c *journal.Control) chores {
	// pending picks up the commands that an earlier drain left undone.
	return chores{image: atomic.LoadUint32(&c.Image), tidied: time.Now(), pending: true}
}

// wishes are read before a pass and granted after it, so that the records
// logged before a change still go where they were meant to.
type wishes struct {
	image, commands uint32
	rankSet, exited bool
	rank, size      int
}

func (d *Drain) readWishes() wishes {
	c := d.control
	return wishes{
		image: atomic.LoadUint32(&c.Image), commands: atomic.LoadUint32(&c.Commands),
		rankSet: atomic.LoadUint32(&c.RankSet) == journal.Marker, exited: d.exited(),
		rank: int(atomic.LoadInt32(&c.Rank)), size: int(atomic.LoadInt32(&c.Size)),
	}
}

func (d *Drain) exited() bool { return atomic.LoadUint32(&d.control.Exited) == journal.Marker }

// checkGuards discards what a stray write may have put into Control.
func (d *Drain) checkGuards() {
	if d.journal.GuardsHold() {
		return
	}
	c := d.control
	atomic.StoreUint64(&c.Dropped, d.journal.Table.DropsReported)
	atomic.StoreUint32(&c.Image, d.image)
	atomic.StoreUint32(&c.Writers, 1)
	for _, word := range []*uint32{&c.RingKiB, &c.WaitStatus, &c.Supervisor} {
		atomic.StoreUint32(word, 0)
	}
	d.journal.SetGuards()
	if d.rescan = true; !d.overwritten {
		d.overwritten = true
		d.pipeline.Notice(record.Warn, "the program wrote over its journal, probably through a wild pointer")
	}
}

func (d *Drain) doChores(w wishes, flush bool) {
	if w.image != d.image && d.journal.GuardsHold() {
		if d.image != 0 {
			d.pipeline.ForgetProgram()
		}
		d.image = w.image
		d.followExec()
	}
	if job := d.pipeline.Origin().Job; w.rankSet && (job.Launcher == "" || w.rank != job.Rank || w.size != job.Size) {
		d.change(func(s *settings.Origin) { s.SetRank(w.rank, w.size) })
	}
	if w.commands != d.commands || d.pending {
		d.commands, d.pending = w.commands, false
		d.obey()
	}

	now := time.Now()
	if now.Sub(d.sampled) > sampleEvery {
		d.sampled = now
		d.watchCalls()
		if bytes := residentBytes(d.host); bytes > 0 {
			d.journal.Table.ResidentBytes = bytes
		}
	}
	if now.Sub(d.tidied) > tidyEvery {
		d.tidied, d.rescan = now, true
		if !d.opened && d.journal.Table.Ended == 0 {
			d.opened = true
			d.pipeline.Open() // a bad output shows now, not when the job has ended
		}
		if d.host != nil && !d.host.isGone() && d.pipeline.ReportStuckHandler(d.host.proc) {
			d.host.kill()
		}
		d.pipeline.Tidy()
		d.shrink()
		d.reportRemoval()
		d.reportDevices()
		for _, reader := range d.devices {
			reader.Rearm()
		}
		if d.pipeline.LossesDue() {
			d.reportLosses()
		}
	}
	if flush {
		d.reportDevices()
		d.pipeline.Flush()
		d.reportLosses()
	}
	// Files are complete and unlocked by the time the shell sees the exit.
	// Under hpclog run that can wait for the exit status.
	if w.exited && !d.endedAtExit && d.host != nil && atomic.LoadUint32(&d.control.Supervisor) == 0 {
		d.reportLastCalls(now)
		d.end(nil, false)
	}
	d.endedAtExit = w.exited
}

// shrink gives back the memory of a burst that is over. A node has a drain for each rank.
func (d *Drain) shrink() {
	if d.largestBatch < batchEvents/16 && cap(d.events) > batchEvents/8 && d.host != nil {
		d.events, d.values = nil, nil
		debug.FreeOSMemory()
	}
	d.largestBatch = 0
}

func (d *Drain) change(edit func(*settings.Origin)) {
	origin := *d.pipeline.Origin()
	edit(&origin)
	d.pipeline.Change(&origin)
	if err := d.journal.SaveOrigin(&origin); err != nil {
		d.pipeline.Notice(record.Warn, fmt.Sprintf("a drain that takes over will use the earlier settings: %v", err))
	}
	d.publish()
}

// followExec takes the settings of the program that the host has become.
func (d *Drain) followExec() {
	if d.host == nil {
		return
	}
	if next := d.host.origin(); next != nil {
		d.change(func(s *settings.Origin) {
			if !s.Started {
				next.Trace, next.Record, next.Output, next.HasSinks = s.Trace, s.Record, s.Output, s.HasSinks
			}
			// Relative outputs stay where they are, whatever folder it is in now.
			if next.Env[settings.OutputVar] == s.Env[settings.OutputVar] {
				next.Dir = s.Dir
			}
			next.LiveTrace, next.LiveRecord, next.Since, next.Parent = s.LiveTrace, s.LiveRecord, s.Since, s.Parent
			*s = *next
		})
	}
}

func (d *Drain) obey() {
	for command := range d.journal.Commands {
		if command.Trace != nil {
			d.change(func(s *settings.Origin) { s.LiveTrace = command.Trace })
		}
		if command.Record != nil {
			d.change(func(s *settings.Origin) { s.LiveRecord = command.Record })
		}
		if command.Dump {
			d.pipeline.Dump("hpclog dump")
			d.reportCalls(time.Now())
		}
	}
}

func (d *Drain) reportLosses() {
	d.reportDevices()
	t := d.journal.Table
	if dropped := atomic.LoadUint64(&d.control.Dropped); dropped > t.DropsReported && d.journal.GuardsHold() {
		cause := "the drain stood still, or the journal had no room"
		if d.reportRemoval(); d.removed {
			cause = "the journal was removed"
		} else if !d.pipeline.Config.Block {
			cause = fmt.Sprintf("a ring was full and %s=drop (raise %s)", settings.OnFullVar, settings.BufferVar)
		}
		d.reportLoss(int64(dropped-t.DropsReported), "dropped: "+cause)
		atomic.StoreUint64(&t.DropsReported, dropped)
	}
	lost := 0
	for _, ring := range d.rings {
		lost, ring.Lost = lost+ring.Lost, 0
	}
	if lost > 0 {
		d.damaged = true
		d.reportLoss(int64(lost), "lost: the program wrote over them in the journal")
	}
	d.pipeline.ReportLosses()
}

// reportRemoval is for a journal that was deleted while in use. The rings that are mapped live on.
func (d *Drain) reportRemoval() {
	if d.removed || !d.journal.Removed() {
		return
	}
	d.removed = true
	message := fmt.Sprintf("the journal %s was removed (by a clean-up, or systemd's RemoveIPC): threads that have not logged yet lose their records", d.journal.Path)
	if d.journal.HasUnseenRings(d.rings) {
		d.damaged = true
		message += ", and an unknown number of records are lost already"
	}
	d.pipeline.Notice(record.Warn, message)
}

// lossy reports whether any record has failed to come through the journal.
func (d *Drain) lossy() bool {
	return d.damaged || atomic.LoadUint64(&d.control.Dropped) > 0 ||
		slices.ContainsFunc(d.rings, func(ring *journal.Reader) bool { return ring.Lost > 0 || ring.Damaged() })
}

func (d *Drain) reportLoss(count int64, what string) {
	d.pipeline.Notice(record.Warn, english.Plural(int(count), "record", "")+" "+what, record.Int("lost", count))
}
