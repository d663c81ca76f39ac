package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// progress has the signs of life of a tree of processes, from one look at /proc to the next.
type progress struct {
	tree     tree
	lookedAt time.Time
	// These are when it last read, wrote, logged or changed its processes; used a core; and began or ended a call.
	movedAt, busyAt, calledAt time.Time
	// The rest is kept only while it does not move.
	sleepers map[string]sleeper // by folder
	calls    []drain.Call
	sites    []*record.Site // of the calls that it was seen in

	read, written, ticks uint64
}

// sleeper is a thread. Its sign changes whenever it has run.
type sleeper struct {
	sign   string
	wokeAt time.Time
}

const mostLines = 8

func (p *progress) look(proc string, b *board, tracesCalls bool) {
	now, before := time.Now(), *p
	p.tree, p.lookedAt, p.calls = readTree(proc, p.tree), now, nil
	p.read, p.written, p.ticks = 0, 0, 0
	moved, logged := !slices.EqualFunc(p.tree.working(), before.tree.working(), member.is), false
	live := p.tree.live()
	for _, m := range live {
		read, written, known := bytesMoved(m.proc)
		own := b.activityOf(m.proc)
		p.read, p.written, p.ticks = p.read+read, p.written+written, p.ticks+m.stat.Number(sys.StatUserTime)+m.stat.Number(sys.StatSystemTime)
		p.calls = append(p.calls, own.calls...)
		moved, logged = moved || !known || m.stat.Field(sys.StatState) == "T", logged || own.logged.After(before.lookedAt)
	}
	called := !slices.EqualFunc(p.calls, before.calls, func(a, b drain.Call) bool { return a.Since == b.Since && a.State == b.State })
	if called {
		p.calledAt = now
	}
	// Helper threads take a tick now and then.
	const tick, busyShare = 10 * time.Millisecond, 20
	if p.ticks > before.ticks+1 && time.Duration(p.ticks-before.ticks)*tick > now.Sub(before.lookedAt)/busyShare {
		p.busyAt = now
	}
	onlyCalls := called && tracesCalls // may be what it has logged
	// A script that polls starts one sleep after another, and starting a program reads files.
	polled := !slices.EqualFunc(live, before.tree.live(), member.is)
	if moved || p.written != before.written || p.read != before.read && !polled || logged && !onlyCalls {
		p.movedAt, p.sleepers, p.sites = now, nil, nil
		return
	}
	if called {
		p.noteSites()
	}
	p.sleepers = map[string]sleeper{}
	for _, m := range live {
		for _, task := range m.tasks {
			s, sign := before.sleepers[task], signOf(task)
			if s.sign == "" || s.sign != sign && !b.hasDisturbed(m.proc, before.lookedAt) {
				s.wokeAt = now
			}
			p.sleepers[task] = sleeper{sign, s.wokeAt}
		}
	}
}

func (p *progress) noteSites() {
	for _, c := range p.calls {
		for _, site := range []*record.Site{c.Earlier, c.Site} {
			if site != nil && !slices.Contains(p.sites, site) {
				p.sites = append(p.sites[max(len(p.sites)+1-mostLines, 0):], site)
			}
		}
	}
}

// adoptOrphans reports whether there were any. The time without progress then begins anew.
func (p *progress) adoptOrphans(wrapper string) bool {
	before := len(p.tree)
	if p.tree = p.tree.withOrphans(wrapper); len(p.tree) > before {
		p.restart()
	}
	return len(p.tree) > before
}

// restart forgets the time so far.
func (p *progress) restart() { p.movedAt, p.sleepers = time.Now(), nil }

// bytesMoved leaves out the pages that a process makes dirty, since those of a journal on a disk are among them. Linux does not count send and recv.
func bytesMoved(proc string) (read, written uint64, known bool) {
	text, _ := os.ReadFile(proc + "/io")
	var calls, fromDisk uint64
	_, err := fmt.Sscanf(string(text), "rchar: %d\nwchar: %d\nsyscr: %d\nsyscw: %d\nread_bytes: %d", &read, &written, &calls, &calls, &fromDisk)
	return read + fromDisk, written, err == nil
}

var wakeSigns = regexp.MustCompile(`(?s)\nState:\s*(\w).*\nvoluntary_ctxt_switches:\s*(\d+)`)

func signOf(task string) string {
	status, _ := os.ReadFile(task + "/status")
	if match := wakeSigns.FindSubmatch(status); match != nil && match[1][0] != 'R' {
		return string(match[2])
	}
	return time.Now().String() // it runs
}

func threadID(task string) int32 { return int32(sys.OwnPID(task)) }

func ownerOf(task string) string { return filepath.Dir(filepath.Dir(task)) }
