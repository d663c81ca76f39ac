//go:build linux

package agent

import (
	"os"
	"runtime"

	"github.com/hpclog/hpclog/internal/agent/serve"
	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch"
)

// This file is for a Go program that is its own drain.

// StandIn finishes the journal at path, in the standby copy of a Go program. Every Go
// program that logs has this code, so it must reach nothing of the agent's.
func StandIn(path string) error {
	ignoreSignals()
	j, err := journal.Open(path)
	if err != nil {
		return ignoreGone(err)
	}
	defer j.Close()
	if err := j.JoinAsDrain(); err != nil {
		return err
	}
	pidfd := max(inherited(settings.PidfdVar), 0)
	closeInherited()
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2))
	diagnosis := &watch.InProgram{Examiners: serve.Examiners(os.Getenv(settings.DrainVar), watch.ExamineFlag)}
	dir, _ := os.Getwd()
	origin := serve.Describe(j.ID.PID, os.Environ(), dir, diagnosis)
	return new(serve.Node).Serve(j, serve.Options{Pidfd: pidfd, Options: drain.Options{Origin: origin, Diagnosis: diagnosis, Streams: sys.OwnStreams()}})
}

// Examine answers a Go program's questions about its native code, until that program closes stdin or dies.
func Examine() error {
	ignoreSignals()
	closeInherited()
	return watch.Answer(os.Stdin, os.Stdout)
}
