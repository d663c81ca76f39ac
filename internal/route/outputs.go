package route

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/config"
	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/output"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/sinks"
)

// Sink is a sink of the program's own, with the part of the stream that it takes.
type Sink struct {
	Name   string
	Sink   sinks.Sink
	Filter config.Filter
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
	for i := range o.Outputs {
		if o.Outputs[i].Stream != "" && o.Source.Unattended {
			o.SinksDied = true
		} else {
			r.lanes = append(r.lanes, r.outputLane(&o.Outputs[i]))
		}
	}
	for _, s := range o.Sinks {
		open := func() (output.Writer, error) { return &sinkWriter{Sink: s.Sink}, nil }
		r.lanes = append(r.lanes, &lane{router: r, name: s.Name, filter: s.Filter, patience: sinkPatience, step: sinkStep, open: open})
	}
	if o.SinksDied {
		r.lanes = append(r.lanes, r.recoveryLane())
	}
	for _, l := range r.lanes {
		l.isOutput = true
		if len(r.lanes) == 1 || l.patience > r.longPatience() {
			l.patience = r.longPatience()
		}
		if l.stream == config.Stderr && r.stderr == nil {
			r.stderr, r.stderrIsOutput = l, true
		}
	}
	if r.stderr == nil {
		spec := config.Output{Stream: config.Stderr}
		if o.Source.Unattended {
			spec = config.Output{Path: os.DevNull}
		}
		r.stderr = r.outputLane(&spec)
	}
}

// recoveryOutput takes the records of a sink that died with its program.
func (r *Router) recoveryOutput() *config.Output {
	source := r.options.Source
	name := fmt.Sprintf("hpclog-recovered.%s.%d.jsonl", filepath.Base(source.Host), source.PID)
	return &config.Output{Path: filepath.Join(source.Dir, name), Format: config.JSON, MaxBytes: 1 << 40}
}

func (r *Router) recoveryLane() *lane {
	l := r.outputLane(r.recoveryOutput())
	l.onDemand, l.isOutput = true, true
	return l
}

func (r *Router) outputLane(spec *config.Output) *lane {
	l := &lane{router: r, name: spec.Name(), stream: spec.Stream, filter: spec.Filter, patience: streamPatience, step: streamStep}
	l.open = func() (output.Writer, error) { return output.Open(spec, r.options.Options) }
	switch {
	case spec.URL != nil:
		l.patience, l.step = sinkPatience, sinkStep
		l.open = func() (output.Writer, error) { return r.openURL(spec) }
	case spec.Path != "":
		l.file, l.patience, l.step = spec, r.longPatience(), fileStep
		if info, err := os.Stat(spec.Path); err != nil || info.Mode().IsRegular() {
			l.flight = r.flightLane(*spec)
		}
	}
	return l
}

// flightLane ignores the file's level: the recorder is there for what lies below it.
func (r *Router) flightLane(spec config.Output) *lane {
	spec.Path, spec.Level = config.WithSuffix(spec.Path, ".flight"), event.Trace
	options := output.Options{Source: r.options.Source, Start: r.options.Start, Warn: r.options.Warn}
	return &lane{
		router: r, name: spec.Path, filter: spec.Filter, patience: r.longPatience(), step: fileStep, onDemand: true, isOutput: true,
		open: func() (output.Writer, error) { return output.Open(&spec, options) },
	}
}

// asSetting undoes the escapes that reading the setting has resolved.
var asSetting = strings.NewReplacer("%", "%%", ",", `\,`)

func (r *Router) openURL(spec *config.Output) (output.Writer, error) {
	sink, err := sinks.Open(asSetting.Replace(spec.URL.String()))
	if errors.Is(err, sinks.ErrUnknownScheme) && r.options.Interrupted {
		// The scheme was registered by a program that is gone.
		return output.Open(r.recoveryOutput(), output.Options{Source: r.options.Source, Start: r.options.Start})
	}
	if err != nil {
		return nil, err
	}
	return &sinkWriter{Sink: sink}, nil
}

// sinkWriter gives a sink records that own their memory.
type sinkWriter struct{ sinks.Sink }

func (w *sinkWriter) Write(events []event.Event) (int, error) {
	records := make([]sinks.Record, len(events))
	for i := range events {
		records[i] = record.From(&events[i])
	}
	if err := w.Sink.Write(records); err != nil {
		return 0, err
	}
	return len(events), nil
}
