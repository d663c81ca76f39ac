package sinks

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sys"
)

// ErrUnknownScheme is what [Open] wraps for a scheme that is not registered.
var ErrUnknownScheme = errors.New("unknown scheme")

var (
	schemesMutex sync.Mutex
	schemes      = map[string]func(*url.URL) (Sink, error){}
)

// Register lets an output such as "scheme://host/path?key=value" name the sink
// that open returns. hpclog applies the options level and channels itself and
// passes on the others. Register panics if the scheme is taken.
func Register(scheme string, open func(*url.URL) (Sink, error)) {
	schemesMutex.Lock()
	defer schemesMutex.Unlock()
	if scheme = strings.ToLower(scheme); schemes[scheme] != nil {
		panic("hpclog: scheme " + scheme + " is registered twice")
	}
	schemes[scheme] = open
}

// Open returns the sink for one output, written as in HPCLOG_OUTPUT: "stdout",
// "logs/run.%r.jsonl?max_size=10MB" or a registered scheme.
func Open(spec string) (Sink, error) {
	origin := settings.OwnOrigin()
	origin.Alone = true
	outputs, err := settings.ParseOutputs(spec, origin)
	if err != nil {
		return nil, err
	}
	if len(outputs) != 1 {
		return nil, fmt.Errorf("%q names %d outputs, not one", spec, len(outputs))
	}
	var opened Sink
	if o := &outputs[0]; o.URL != nil {
		opened, err = openScheme(o.URL)
	} else {
		var writer sink.Writer
		writer, err = sink.Open(o, sink.Options{Origin: origin, Streams: sys.OwnStreams(), Files: new(sink.Files), Warn: warn})
		opened = &builtIn{Writer: writer, process: new(record.Process)}
	}
	if err != nil {
		return nil, err
	}
	if filter := outputs[0].Filter; filter.Level > record.Trace || len(filter.Channels) > 0 {
		return filtered{opened, filter}, nil
	}
	return opened, nil
}

func warn(message string) { fmt.Fprintln(os.Stderr, "hpclog:", format.OneLine(message)) }

func openScheme(target *url.URL) (Sink, error) {
	schemesMutex.Lock()
	open, known := schemes[target.Scheme], slices.Sorted(maps.Keys(schemes))
	schemesMutex.Unlock()
	if open != nil {
		return open(target)
	}
	choices := append([]string{"stdout", "stderr", "a path"}, known...)
	return nil, fmt.Errorf("%w %q (choose %s)", ErrUnknownScheme, target.Scheme, strings.Join(choices, ", "))
}

type filtered struct {
	Sink
	filter settings.Filter
}

func (f filtered) Write(records []Record) error {
	return f.Sink.Write(slices.DeleteFunc(slices.Clone(records), func(r Record) bool {
		return record.Level(r.Level) < f.filter.Level || !f.filter.TakesChannel(r.Channel)
	}))
}

// builtIn lets records reach the streams and files, which take events.
type builtIn struct {
	sink.Writer
	sites   record.SiteCache
	process *record.Process
}

func (b *builtIn) Write(records []Record) error {
	events := make([]record.Event, len(records))
	for i := range records {
		events[i] = b.event(&records[i])
	}
	_, err := b.Writer.Write(events)
	return err
}

func (b *builtIn) event(r *Record) record.Event {
	site, values := b.sites.Capture(record.Place{Channel: r.Channel, File: r.File, Function: r.Function, Line: r.Line}, record.KindNamed(r.Kind), r.Message, r.Fields)
	if process := (record.Process{Rank: r.Rank, Host: r.Host, PID: r.PID}); process != *b.process {
		b.process = &process
	}
	return record.Event{
		Time: r.Time.UnixNano(), Site: site, Values: values, Process: b.process, Thread: int32(r.Thread), Level: min(record.Level(r.Level), record.Fatal),
	}
}
