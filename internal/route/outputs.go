package route

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/sink/custom"
	"github.com/hpclog/hpclog/sinks"
)

// Sink is a sink of the program's own, with the part of the stream that it takes.
type Sink struct {
	Name   string
	Sink   sinks.Sink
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
	for i := range o.Outputs {
		if o.Outputs[i].Stream != "" && o.Origin.Unattended {
			o.SinksDied = true
		} else {
			r.lanes = append(r.lanes, r.outputLane(&o.Outputs[i]))
		}
	}
	for _, s := range o.Sinks {
		open := func() (sink.Writer, error) { return &sinkWriter{Sink: s.Sink}, nil }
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

func (r *Router) recoveryLane() *lane {
	l := r.outputLane(r.recoveryOutput())
	l.onDemand, l.isOutput = true, true
	return l
}

func (r *Router) outputLane(spec *settings.Output) *lane {
	l := &lane{router: r, name: spec.Name(), stream: spec.Stream, filter: spec.Filter, patience: streamPatience, step: streamStep}
	l.open = func() (sink.Writer, error) { return sink.Open(spec, r.options.Options) }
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

// flightLane ignores the file's level: the recorder is there for what lies below it.
func (r *Router) flightLane(spec settings.Output) *lane {
	spec.Path, spec.Level = settings.WithSuffix(spec.Path, ".flight"), record.Trace
	options := sink.Options{Origin: r.options.Origin, Start: r.options.Start, Warn: r.options.Warn}
	return &lane{
		router: r, name: spec.Path, filter: spec.Filter, patience: r.longPatience(), step: fileStep, onDemand: true, isOutput: true,
		open: func() (sink.Writer, error) { return sink.Open(&spec, options) },
	}
}

// asSetting undoes the escapes that reading the setting has resolved.
var asSetting = strings.NewReplacer("%", "%%", ",", `\,`)

func (r *Router) openURL(spec *settings.Output) (sink.Writer, error) {
	opened, err := sinks.Open(asSetting.Replace(spec.URL.String()))
	if errors.Is(err, sinks.ErrUnknownScheme) && r.options.Interrupted {
		// The scheme was registered by a program that is gone.
		return sink.Open(r.recoveryOutput(), sink.Options{Origin: r.options.Origin, Start: r.options.Start})
	}
	if err != nil {
		return nil, err
	}
	return &sinkWriter{Sink: opened}, nil
}

// sinkWriter gives a sink records that own their memory.
type sinkWriter struct{ sinks.Sink }

func (w *sinkWriter) Write(events []record.Event) (int, error) {
	records := make([]sinks.Record, len(events))
	for i := range events {
		records[i] = custom.RecordOf(&events[i])
	}
	if err := w.Sink.Write(records); err != nil {
		return 0, err
	}
	return len(events), nil
}
