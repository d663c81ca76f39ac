package logfile

import (
	"cmp"
	"slices"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// maxRunning is how many processes of one rank are told apart in a merged log.
const maxRunning = 8

// learnOrigin takes the host and pid, which text records lack, from a start record.
func (s *Scanner) learnOrigin(e *Entry) {
	switch running := s.running[e.Rank]; {
	case e.Is(record.KindStart):
		host := cmp.Or(e.event.Field(record.HostKey), record.String("", ""))
		e.event.Process = &record.Process{Rank: e.Rank, Host: string(format.AppendValue(nil, host)), PID: int(e.event.Field(record.PIDKey).Int())}
		running = slices.DeleteFunc(running, func(p *record.Process) bool { return p.Host != e.event.Process.Host || p.PID == e.event.Process.PID })
		s.running[e.Rank], s.process = append(running[max(len(running)-maxRunning, 0):], e.event.Process), e.event.Process
	case len(running) > 1 && e.Is(record.KindEnd):
		s.running[e.Rank] = slices.DeleteFunc(running, func(p *record.Process) bool { return p == e.event.Process })
	}
}

// processOf guesses which process wrote a text record: the one whose pid is
// the thread id, or else the rank's newest.
func (s *Scanner) processOf(rank, thread int) *record.Process {
	if s.process.Rank == rank && s.process.PID == thread && len(s.running) > 0 {
		return s.process
	}
	running := s.running[rank]
	if at := slices.IndexFunc(running, func(p *record.Process) bool { return p.PID == thread }); at >= 0 {
		s.process = running[at]
	} else if len(running) > 0 {
		s.process = running[len(running)-1]
	} else if *s.process != (record.Process{Rank: rank}) {
		s.process = &record.Process{Rank: rank}
	}
	return s.process
}
