//go:build linux

package drain

import (
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/journal/device"
	"github.com/hpclog/hpclog/internal/record"
)

// openDevices stops at the first gap, since writers take the lowest free number.
func (s *Source) openDevices() {
	for len(s.devices) < journal.MaxDevices {
		memory := s.journal.MapDevice(len(s.devices))
		if memory == nil {
			return
		}
		reader := device.NewReader(memory)
		reader.Publish(s.Pipeline.Config.WriterRules())
		s.devices = append(s.devices, reader)
	}
}

// takeDevices writes the kernels' new records. They all get the time that is
// given, since a device cannot read the host's clock.
func (s *Source) takeDevices(time int64) (fullest float64) {
	for _, reader := range s.devices {
		events, fullness := reader.Read(s.Final)
		fullest = max(fullest, fullness)
		s.writeFromDevice(events, time)
		if !s.Pipeline.Unsaved() {
			reader.Release()
		}
	}
	return fullest
}

func (s *Source) writeFromDevice(events []record.Event, time int64) {
	if len(events) == 0 {
		return
	}
	for i := range events {
		events[i].Time, events[i].Process, events[i].Thread = time, s.Pipeline.Process, int32(s.Pipeline.Process.PID)
	}
	s.Reopen()
	s.Deliver()
	s.Pipeline.Handle(events)
}

// ReportDevices accounts for the calls in kernels that left no record.
func (s *Source) ReportDevices() {
	for _, reader := range s.devices {
		s.writeFromDevice(reader.Held(), s.passTime)
		if reader.Lost > 0 {
			s.Pipeline.ReportLoss(int64(reader.Lost), "lost: a kernel ended while writing them, or wrote over them")
		}
		if reader.Unplaced > 0 {
			s.Pipeline.ReportLoss(int64(reader.Unplaced), "dropped: the kernels of a device have more than 256 statements that log")
		}
		reader.Lost, reader.Unplaced = 0, 0
	}
}
