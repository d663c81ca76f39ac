//go:build linux

// Package usage watches what the processes under hpclog run use of the machine, and what they run out of. It only reads /proc, /sys and file systems' counters.
package usage

import (
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/watch"
)

// Node is what the observers of one agent share. Its zero value is ready.
type Node struct {
	// described has the launches whose set-up one of their ranks has written.
	described sync.Map
	// histories has one for the ranks of each launch, and one for any launcher.
	histories sync.Map
	disks     disks
}

// Observer returns one for a new process.
func (n *Node) Observer() drain.Observer { return &observer{node: n} }

type observer struct {
	node     *Node
	news     *drain.News
	findings []drain.Finding

	limits limits
	// The rest is only for the process that hpclog run has started. It covers those below it too.
	isRoot  bool
	setup   record.Event // until it is written
	meter   meter
	history *history
	files   files
	nextDue time.Time
}

func (*observer) Name() string { return "analysis of use" }

func (*observer) Kinds() record.KindSet {
	return record.SetOf(record.KindFault, record.KindFaultFatal, record.KindPanic, record.KindLeaving)
}

func (o *observer) Observe(news *drain.News) (findings []drain.Finding, wantsTicks bool) {
	if news.Origin.Wrapper == "" || news.Config.LogFolder() == "" {
		return nil, false
	}
	o.news, o.findings = news, nil
	switch news.Occasion {
	case drain.Configured, drain.Exec:
		o.begin()
	case drain.Records:
		o.seeFailure()
	case drain.Tick:
		if !news.Time.Before(o.nextDue) {
			o.look()
		}
	case drain.Dump:
		o.look()
		o.add(o.limits.news(news)...)
		o.reportUse()
	case drain.Ending:
		o.end()
	}
	return o.findings, o.isRoot
}

func (o *observer) add(events ...record.Event) {
	for _, e := range events {
		if e.Site != nil {
			o.findings = append(o.findings, drain.Finding{Event: e, Unobtrusive: e.Level < record.Warn})
		}
	}
}

func (o *observer) begin() {
	origin := o.news.Origin
	o.limits.read(o.news)
	if o.isRoot || o.news.Proc == "" || origin.Role != record.RoleRank && origin.Role != record.RoleLauncher {
		return
	}
	o.isRoot = true
	o.meter.begin(o.news)
	launcher := origin.Wrapper
	if len(origin.Launchers) > 0 && origin.Job.Size != 1 {
		launcher = fmt.Sprint(origin.Launchers[0])
	}
	launch := fmt.Sprintln(launcher, origin.Job.Launch, origin.Job.Attempt)
	if _, described := o.node.described.LoadOrStore(launch, true); !described {
		o.setup = describeSetup(o.news, &o.limits, &o.meter)
	}
	shared, _ := o.node.histories.LoadOrStore(launch+origin.Role, newHistory(origin.Since))
	o.history = shared.(*history)
	o.history.join(origin.PID, origin.Since)
}

func (o *observer) look() {
	began := time.Now()
	o.limits.read(o.news)
	if !o.isRoot {
		return
	}
	var tree []procfs.Proc
	if o.news.Proc != "" {
		for _, folder := range watch.Below(o.news.Proc, "") {
			if p, err := open(folder); err == nil {
				tree = append(tree, p)
			}
		}
	}
	o.add(o.setup)
	o.setup = record.Event{}
	o.meter.look(tree)
	o.history.add(o.news.Origin.PID, o.meter.sample())
	o.add(o.files.look(tree, o.news, &o.node.disks)...)
	o.nextDue = began.Add(restAfterLook(began.Sub(o.news.Origin.Since), time.Since(began)))
}

// restAfterLook grows with the age of the job and the cost of a look. An idle process has a tick only
// each second, so the next look may come that much after the rest. Hence the shortest rest is far below a second.
func restAfterLook(age, cost time.Duration) time.Duration {
	return max(200*time.Millisecond, min(age/8, 10*time.Second), min(age/2, 4000*cost))
}

func open(folder string) (procfs.Proc, error) {
	pid, _ := strconv.Atoi(filepath.Base(folder))
	return procfs.NewProc(pid)
}

// seeFailure looks while the failing thread waits for its report.
func (o *observer) seeFailure() {
	for i := range o.news.Events {
		e := &o.news.Events[i]
		if o.limits.see(e); e.Site.Kind != record.KindFault { // a handler may recover from that
			o.look()
			o.add(o.limits.news(o.news)...)
		}
	}
}

func (o *observer) end() {
	o.look()
	if death := o.news.Death; death != nil && (death.Status == nil || *death.Status != 0) {
		o.add(o.limits.news(o.news)...)
	}
	if o.isRoot {
		o.meter.end(o.news)
		o.history.add(o.news.Origin.PID, o.meter.sample())
	}
	o.reportUse()
}

func (o *observer) reportUse() {
	if o.isRoot {
		o.add(o.meter.event(o.files.hasGPU, o.history.report(o.news.Origin.PID, o.news.Occasion == drain.Ending)))
	}
}

func ownEvent(kind record.Kind, message string, fields ...record.Field) record.Event {
	kept := fields[:0]
	for _, field := range fields {
		if field.Number != 0 || field.Text != "" {
			kept = append(kept, field)
		}
	}
	return record.NewOfKind(kind, record.OwnPlace(record.OwnChannel), record.Info, message, kept...)
}
