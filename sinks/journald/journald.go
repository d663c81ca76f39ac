//go:build linux

// Package journald sends records to systemd's journal, with each field as a field of that.
//
// Importing it lets HPCLOG_OUTPUT name journald://. hpclog-drain imports it.
package journald

import (
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/journal"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/sinks"
)

func init() {
	sinks.Register("journald", func(target *url.URL) (sinks.Sink, error) {
		if target.Host+target.Path+target.RawQuery != "" {
			return nil, errors.New("it has no address, and its only options are level and channels")
		}
		return New()
	})
}

// New fails if no journald listens on this node.
func New() (sinks.Sink, error) {
	if !journal.Enabled() {
		return nil, errors.New("journald does not listen at /run/systemd/journal/socket")
	}
	return new(sink), nil
}

type sink struct{ sites record.SiteCache }

var priorities = [...]journal.Priority{journal.PriDebug, journal.PriDebug, journal.PriInfo, journal.PriWarning, journal.PriErr, journal.PriCrit}

func (s *sink) Write(records []sinks.Record) error {
	for i := range records {
		r := &records[i]
		if err := journal.Send(r.Message, priorities[min(r.Level, sinks.Fatal)], s.fields(r)); err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) fields(r *sinks.Record) map[string]string {
	fields := map[string]string{
		"SYSLOG_IDENTIFIER": "hpclog", "SYSLOG_PID": strconv.Itoa(r.PID), "TID": strconv.Itoa(r.Thread),
		"CODE_FILE": r.File, "CODE_LINE": strconv.Itoa(r.Line), "CODE_FUNC": r.Function,
		"HPCLOG_TIME": r.Time.UTC().Format(time.RFC3339Nano), "HPCLOG_LEVEL": r.Level.String(), "HPCLOG_CHANNEL": r.Channel,
		"HPCLOG_RANK": strconv.Itoa(r.Rank), "HPCLOG_HOST": r.Host,
	}
	if r.Kind != "" {
		fields["HPCLOG_KIND"] = r.Kind
	}
	site, values := s.sites.Capture(record.Place{}, record.KindPlain, "", r.Fields)
	for field := range (&record.Event{Site: site, Values: values}).Fields {
		name := fieldName(field.Key)
		for _, taken := fields[name]; taken; _, taken = fields[name] {
			name += "_"
		}
		fields[name] = format.PlainValue(field)
	}
	return fields
}

var notInNames = regexp.MustCompile(`[^A-Z0-9_]`)

// fieldName has a prefix, since journald acts on some names, such as COREDUMP and MESSAGE_ID, and drops those that begin with _ or a digit.
func fieldName(key string) string {
	const mostBytes = 56 // journald's limit is 64, and a name that is taken grows
	name := "F_" + notInNames.ReplaceAllString(strings.ToUpper(key), "_")
	return name[:min(len(name), mostBytes)]
}

func (*sink) Flush() error { return nil }
func (*sink) Close() error { return nil }
