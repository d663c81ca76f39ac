//go:build linux

package serve

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
)

// reviveEvery is how often a Go program whose agent is silent checks that it lives.
const reviveEvery = 500 * time.Millisecond

// Delegate has the agent serve the caller with these settings. onChange is as in Options.
func Delegate(j *journal.Journal, origin *settings.Origin, onChange func(*settings.Config)) (*Link, error) {
	program := origin.Env[settings.DrainVar]
	if !j.HasDrain() {
		if err := j.SaveOrigin(origin); err != nil {
			return nil, err
		}
		ended, err := Spawn(program, j.Path)
		if err != nil {
			return nil, err
		}
		awaitTable(j, ended)
	}
	if !j.HasDrain() {
		return nil, errors.New("the drain ended as it started")
	}
	if err := errors.Join(j.Send(journal.Command{Start: origin}, settings.DefaultWait), j.OpenTable()); err != nil {
		return nil, err
	}
	l := newLink(j.Control, func() { journal.Signal(&j.Control.Doorbell) }, func(channels []string) {
		_, _ = j.Post(journal.Command{Close: true, Channels: channels}) // if this fails, the agent ends the log with the process
	})
	l.beats.Store(1)
	var followed uint32
	followSettings := func() (closed bool) {
		if epoch := atomic.LoadUint32(&j.Table.Epoch); epoch != followed {
			followed = epoch
			if origin, err := j.Origin(); err == nil {
				config, _ := settings.Compile(origin)
				onChange(config)
				return origin.Closed
			}
		}
		return false
	}
	followSettings()
	go l.followAgent(j, program, atomic.LoadUint32(&j.Control.Progress), followSettings)
	return l, nil
}

func awaitTable(j *journal.Journal, drainEnded <-chan error) {
	for deadline := time.Now().Add(settings.DefaultWait); j.OpenTable() != nil && time.Now().Before(deadline); {
		select {
		case <-drainEnded: // it has failed, or the agent has the journal
			return
		case <-time.After(time.Millisecond):
		}
	}
}

// followAgent passes on the agent's progress until that has finished the journal, or has answered log.Close.
func (l *Link) followAgent(j *journal.Journal, program string, seen uint32, followSettings func() (closed bool)) {
	defer close(l.left)
	for ended := false; !ended; {
		journal.Await(&j.Control.Progress, seen, reviveEvery)
		now := atomic.LoadUint32(&j.Control.Progress)
		ended = atomic.LoadUint32(&j.Table.Finished) != 0
		if now != seen || ended {
			ended = followSettings() || ended
			l.noteProgress(ended, func() {})
		} else if !j.HasDrain() && !j.Removed() {
			_, _ = Spawn(program, j.Path) // without one, writers count their drops, and hpclog recover finishes
		}
		seen = now
	}
}
