//go:build linux

package drain

import (
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/journal/device"
	"github.com/hpclog/hpclog/internal/record"
)

// openDevices relies on writers taking the lowest free number.
func (d *Drain) openDevices() {
	for len(d.devices) < journal.MaxDevices {
		memory := d.journal.MapDevice(len(d.devices))
		if memory == nil {
			return
		}
		reader := device.NewReader(memory)
		reader.Publish(d.pipeline.Config.WriterRules())
		d.devices = append(d.devices, reader)
	}
}

// takeDevices gives the kernels' new records that time: a device has no clock of the host's.
func (d *Drain) takeDevices(time int64) (fullest float64) {
	for _, reader := range d.devices {
		events, fullness := reader.Read(d.hostGone)
		fullest = max(fullest, fullness)
		d.addOwn(events, time)
		if !d.recovery.Unsaved() {
			reader.Release()
		}
	}
	return fullest
}

func (d *Drain) addOwn(events []record.Event, time int64) {
	if len(events) == 0 {
		return
	}
	for i := range events {
		events[i].Time, events[i].Process, events[i].Thread = time, d.pipeline.Process, int32(d.pipeline.Process.PID)
	}
	d.reopen()
	d.deliver()
	d.pipeline.Handle(events)
}

// reportDevices accounts for the calls in kernels that left no record.
func (d *Drain) reportDevices() {
	for _, reader := range d.devices {
		d.addOwn(reader.Held(), d.passTime)
		if reader.Lost > 0 {
			d.reportLoss(int64(reader.Lost), "lost: a kernel ended while writing them, or wrote over them")
		}
		if reader.Homeless > 0 {
			d.reportLoss(int64(reader.Homeless), "dropped: the kernels of a device have more than 256 statements that log")
		}
		reader.Lost, reader.Homeless = 0, 0
	}
}
