package route

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/sink/custom"
)

// Sink is a sink of the program's own, with the part of the stream that it takes.
type Sink struct {
	Name   string
	Writer *custom.Kept
	Filter settings.Filter
}

// How long an output may stand still while others could be written. A file or
// an only output gets nearly all of the host's patience.
const (
	streamPatience = time.Second
	sinkPatience   = 100 * time.Millisecond
)

// How many events make one write.
const (
	fileStep   = 8192
	sinkStep   = 512
	streamStep = 128
)

func (r *Router) addLanes() {
	o := &r.options
	// A standby drain does not have the program's sinks, and a sweep does not have its streams.
	outputsAreGone := o.Origin.HasSinks && len(o.Sinks) == 0
	for i := range o.Outputs {
		if o.Outputs[i].Stream != "" && o.Origin.Unattended {
			outputsAreGone = true
		} else {
			r.lanes = append(r.lanes, r.outputLane(&o.Outputs[i]))
		}
	}
	for _, s := range o.Sinks {
		open := func() (sink.Writer, error) { return s.Writer, nil }
		r.lanes = append(r.lanes, &lane{router: r, name: s.Name, filter: s.Filter, patience: sinkPatience, step: sinkStep, open: open})
	}
	if outputsAreGone {
		r.lanes = append(r.lanes, r.recoveryLane())
	}
	for _, l := range r.lanes {
		l.isOutput = true
		if len(r.lanes) == 1 || l.patience > r.longPatience() {
			l.patience = r.longPatience()
		}
		if l.stream == settings.Stderr && r.stderr == nil {
			r.stderr, r.stderrIsOutput = l, true
		}
	}
	if r.stderr == nil {
		spec := settings.Output{Stream: settings.Stderr}
		if o.Origin.Unattended {
			spec = settings.Output{Path: os.DevNull}
		}
		r.stderr = r.outputLane(&spec)
	}
}

// recoveryOutput takes the records of a sink that died with its program.
func (r *Router) recoveryOutput() *settings.Output {
	origin := r.options.Origin
	name := fmt.Sprintf("hpclog-recovered.%s.%d.jsonl", filepath.Base(origin.Host), origin.PID)
	return &settings.Output{Path: filepath.Join(origin.Dir, name), Format: settings.JSON, MaxBytes: 1 << 40}
}

func (r *Router) openRecoveryOutput() (sink.Writer, error) {
	spec, options := r.recoveryOutput(), r.sinkOptions()
	options.Continued, options.Interrupted, options.Access = r.options.Continued, r.options.Interrupted, r.options.Printed
	writer, err := sink.Open(spec, options)
	if err == nil {
		r.Notice("the records for a sink or a stream that is gone are in " + spec.Path)
	}
	return writer, err
}

func (r *Router) recoveryLane() *lane {
	l := r.outputLane(r.recoveryOutput())
	l.onDemand, l.isOutput, l.open = true, true, r.openRecoveryOutput
	return l
}

func (r *Router) outputLane(spec *settings.Output) *lane {
	l := &lane{router: r, name: spec.Name(), stream: spec.Stream, filter: spec.Filter, patience: streamPatience, step: streamStep}
	l.readByPeople, l.unasked = spec.Stream != "" && spec.Format != settings.JSON, spec.OfSite
	l.open = func() (sink.Writer, error) {
		options := r.sinkOptions()
		options.Continued, options.Interrupted = r.options.Continued, r.options.Interrupted
		if r.options.WritesPrinted {
			options.Access = r.options.Printed
		}
		if spec.ForNode && !spec.Shared && !spec.OfSite && !options.Continued && options.Origin.Job.Launcher != "" {
			r.Notice(fmt.Sprintf("%%n: this process writes a file of its own, %s: to share the node's, a Go program must "+
				"call log.Start before it logs and find hpclog-drain, and neither it nor its drain may have a sink", spec.Path))
		}
		return sink.Open(spec, options)
	}
	switch {
	case spec.URL != nil:
		l.patience, l.step = sinkPatience, sinkStep
		l.open = func() (sink.Writer, error) { return r.openURL(spec) }
	case spec.Path != "":
		l.file, l.patience, l.step = spec, r.longPatience(), fileStep
		if info, err := os.Stat(spec.Path); err != nil || info.Mode().IsRegular() {
			l.flight = r.flightLane(*spec)
		}
	}
	return l
}

// flightLane writes the flight recorder beside a file. It ignores the file's
// level, since the recorder is there for the records below that level.
func (r *Router) flightLane(beside settings.Output) *lane {
	return &lane{
		router: r, name: settings.WithSuffix(beside.Path, settings.FlightSuffix), filter: settings.Filter{Channels: beside.Channels},
		patience: r.longPatience(), step: fileStep, onDemand: true, isOutput: true, unasked: beside.OfSite,
		open: func() (sink.Writer, error) {
			options := r.sinkOptions()
			options.Interrupted, options.Access = r.options.Interrupted, r.options.Printed
			return sink.OpenFlight(beside, options)
		},
	}
}

func (r *Router) openURL(spec *settings.Output) (sink.Writer, error) {
	opened, err := custom.Open(spec.URL)
	if errors.Is(err, custom.ErrUnknownScheme) && r.options.Interrupted {
		// The scheme was registered by a program that is gone.
		return r.openRecoveryOutput()
	}
	return opened, err
}

// wasProgramsOwn reports whether an output cannot be opened because only the Go program knew it, which has closed it.
func (r *Router) wasProgramsOwn(err error) bool {
	return r.options.Origin.Closed && errors.Is(err, custom.ErrUnknownScheme)
}

// sinkOptions is for an output that no earlier router has written.
func (r *Router) sinkOptions() sink.Options {
	o := &r.options
	return sink.Options{Origin: o.Origin, Streams: o.Streams, Files: &o.Shared.Files, Warn: func(message string) { r.Notice(message) }}
}
