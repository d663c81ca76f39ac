//go:build linux

package serve

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// ErrInUse means that a journal's process or drain is still alive.
var ErrInUse = errors.New("in use")

// ErrKept means that an output did not take all of a journal's records.
var ErrKept = errors.New("the journal is kept for hpclog recover")

// Recover writes out and removes the journal of a dead process. It returns the process's
// settings, nil if it had none yet, and how many records waited. Those for stdout and stderr go to streams.
func Recover(path string, diagnosis drain.Diagnosis, streams sys.Streams) (*settings.Origin, int, error) {
	return new(Node).recover(path, drain.Options{Diagnosis: diagnosis, Streams: streams}, func(*settings.Origin) bool { return true })
}

// recover leaves the journal alone unless it is wanted.
func (n *Node) recover(path string, options drain.Options, wanted func(*settings.Origin) bool) (origin *settings.Origin, records int, err error) {
	j, err := journal.Open(path)
	if errors.Is(err, fs.ErrNotExist) && isAbandoned(path) {
		return nil, 0, os.RemoveAll(path)
	}
	if err != nil {
		return nil, 0, err
	}
	defer j.Close()
	if Alive(j) || j.HasDrain() {
		return nil, 0, ErrInUse
	}
	if locked, err := j.Lock(journal.Tried); !locked {
		return nil, 0, errors.Join(ErrInUse, err)
	}
	if origin, err = j.Origin(); err != nil || j.OpenTable() != nil {
		j.Remove() // no record is written before both exist
		return nil, 0, nil
	}
	for _, ring := range j.OpenRings(nil, true) {
		ring.Refresh()
		records += ring.Waiting()
	}
	if finished(j) || j.Table.Ended != 0 && records == 0 && len(j.Backlog().Names()) == 0 {
		j.Remove()
		return origin, 0, nil
	}
	if !wanted(origin) {
		return origin, records, nil
	}
	options.Origin, options.Recovery = origin, new(route.Recovery)
	p, err := n.open(j, goneHost(j.ID), Options{Options: options})
	if err == nil {
		err = p.Run()
	}
	if refusal := options.Recovery.Refusal(); refusal != nil {
		err = fmt.Errorf("%w, and %w: %s", refusal, ErrKept, path)
		if !options.Recovery.Unsaved() {
			err = fmt.Errorf("%w (hpclog cat reads its files %s*)", err, journal.BacklogPrefix)
		}
	}
	return origin, records + options.Recovery.Restored(), err
}

// isAbandoned is for a folder without a whole journal: its process died while making it, or its drain while removing it.
func isAbandoned(path string) bool {
	id := journal.IdentityOf(path)
	return age(path) > time.Minute || age(path) > 0 && id.Visible() && !alive(id, sys.ProcPath(id.PID))
}

func age(path string) time.Duration {
	info, err := os.Lstat(path)
	if err != nil {
		return 0
	}
	return time.Since(info.ModTime())
}

// A dead process's journal waits for hpclog recover for this long, unless too
// many are waiting.
const (
	keepDeadFor = time.Hour
	keepDead    = 32
)

// Sweep keeps journals from piling up. It removes those that have nothing left
// to say, and recovers the old ones. If an output refuses a journal's records,
// the journal stays. Journals that an earlier agent of
// the same name has left behind are recovered at once.
func (n *Node) Sweep(folderSetting, agent string, diagnosis drain.Diagnosis) {
	// A damaged journal of a dead process must not harm those who live.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()

	var dead []string
	options := drain.Options{Diagnosis: diagnosis, Streams: sys.OwnStreams()}
	for _, path := range journal.List(journal.Folders(folderSetting)) {
		// Most belong to the job's other ranks, and need no closer look.
		if id := journal.IdentityOf(path); id.Visible() && alive(id, sys.ProcPath(id.PID)) {
			continue
		}
		_, _, _ = n.recover(path, options, func(origin *settings.Origin) bool {
			ours := agent != "" && origin.Agent == agent
			if !ours {
				dead = append(dead, path)
			}
			return ours
		})
	}
	slices.SortFunc(dead, func(a, b string) int { return int(age(a) - age(b)) })
	for i, path := range dead {
		unattended := func(origin *settings.Origin) bool { origin.Unattended = true; return true }
		if i >= keepDead || age(path) > keepDeadFor {
			_, _, _ = new(Node).recover(path, options, unattended)
		}
	}
}
