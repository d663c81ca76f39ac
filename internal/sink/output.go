// Package sink writes events to streams and files.
package sink

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sink/hlog"
	"github.com/hpclog/hpclog/internal/sys"
)

// Writer is a destination for events. It is not safe for concurrent use.
type Writer interface {
	// Write returns how many events it wrote. It keeps none of their memory.
	Write(events []record.Event) (int, error)
	// Flush hands on whatever Write buffered.
	Flush() error
	Close() error
}

// File is what a Writer can do besides, if it writes a regular file.
type File interface {
	// Begin writes the start record now, and not only with the first record.
	Begin()
	// WriteBlocks takes records that are in the binary format already. It writes all of them or, if it reports false, none. latest is the time of the last record.
	WriteBlocks(blocks []byte, latest int64) bool
}

// Options is what an output needs to know of the process whose records it gets.
type Options struct {
	Origin  *settings.Origin
	Streams sys.Streams
	// Files lets processes share a node file.
	Files *Files
	// Continued is set if the process's files may have its start record already.
	Continued bool
	// Interrupted is set if the last writer of those files died, perhaps in mid-line.
	Interrupted bool
	// Access is who may read what is written. A file that is more open is narrowed.
	Access sys.Access
	// Warn tells the user of a problem that loses no record.
	Warn func(message string)
}

// Open opens a stream or a path.
func Open(spec *settings.Output, options Options) (Writer, error) {
	if spec.Stream != "" {
		file := options.Streams.Stderr
		if spec.Stream == settings.Stdout {
			file = options.Streams.Stdout
		}
		return newStream(file, spec, options.Origin.Colour && term.IsTerminal(descriptor(*file))), nil
	}
	if link := sys.PlantedLink(filepath.Dir(spec.Path) + "/"); link != "" {
		return nil, fmt.Errorf("%s is a link that another user has put into a shared folder", link)
	}
	if info, err := os.Stat(spec.Path); err == nil && !info.Mode().IsRegular() && sys.PlantedLink(spec.Path) == "" {
		device, err := os.OpenFile(spec.Path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return nil, err
		}
		s := newStream(&device, spec, false)
		s.owned = true
		return s, nil
	}
	if err := os.MkdirAll(filepath.Dir(spec.Path), 0o777); err != nil {
		return nil, err
	}
	return options.Files.join(spec, options)
}

// OpenFlight opens the file for the flight recorder beside a log, and makes it no more open than the
// log. If a launch has had to give its node file a longer name, this has that too.
func OpenFlight(log settings.Output, options Options) (Writer, error) {
	if own := settings.WithSuffix(log.Path, suffixOf(&log, options.Origin)); log.Shared && exists(own) {
		log.Path = own
	}
	options.Access = options.Access.And(accessTo(log.Path))
	log.Path = settings.WithSuffix(log.Path, settings.FlightSuffix)
	return Open(&log, options)
}

// descriptor is File.Fd without its side effect of making the file blocking.
func descriptor(file *os.File) int {
	number := -1
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { number = int(fd) })
	}
	return number
}

// NewEncoder returns the encoder for an output's format.
func NewEncoder(spec *settings.Output, colour bool) format.Encoder {
	pattern := spec.Pattern
	switch spec.Format {
	case settings.JSON:
		return format.QuickJSON()
	case settings.Binary:
		return hlog.NewEncoder(spec.Compress)
	case settings.ArrayFire:
		pattern = format.ArrayFirePattern
	}
	if line, err := format.Pattern(pattern, colour); err == nil {
		return line
	}
	// The error means that there is no pattern, since the settings reject invalid ones.
	if colour {
		return format.Text(true)
	}
	return format.QuickText()
}

// Loss is the error of a Flush or Close that has given up on records which Write had taken.
type Loss struct {
	Records int
	Cause   error
}

func (l *Loss) Error() string {
	return english.Plural(l.Records, "record", "") + " lost: " + l.Cause.Error()
}

func (l *Loss) Unwrap() error { return l.Cause }
