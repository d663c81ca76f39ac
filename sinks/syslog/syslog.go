//go:build unix

// Package syslog sends records to a syslog daemon. Each message is @cee: and then the record
// in hpclog's JSON, from which rsyslog and syslog-ng take the fields.
//
// Importing it lets HPCLOG_OUTPUT name syslog:// for this node's daemon, syslog:///PATH for another
// socket, or syslog://HOST:PORT. Its options are facility and, for a host, protocol. hpclog-drain imports it.
package syslog

import (
	"cmp"
	"fmt"
	"log/syslog"
	"net"
	"net/url"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/sinks"
)

func init() { sinks.Register("syslog", open) }

func open(target *url.URL) (sinks.Sink, error) {
	facility, network, address := syslog.LOG_USER, "", target.Path
	if target.Host != "" {
		network, address = "udp", net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), "514"))
	} else if address = strings.TrimSuffix(address, "/"); address != "" {
		network = "unixgram"
	}
	for key, values := range target.Query() {
		key, value := strings.ToLower(strings.TrimSpace(key)), strings.ToLower(strings.TrimSpace(values[0]))
		switch local, isLocal := strings.CutPrefix(value, "local"); {
		case key == "protocol" && target.Host != "" && (value == "udp" || value == "tcp"):
			network = value
		case key == "facility" && isLocal && len(local) == 1 && local >= "0" && local <= "7":
			facility = syslog.LOG_LOCAL0 + syslog.Priority(local[0]-'0')<<3
		case key != "facility" || value != "user":
			return nil, fmt.Errorf("option %s=%s: choose facility=user or local0 to local7, and for a host protocol=udp or tcp", key, value)
		}
	}
	writer, err := syslog.Dial(network, address, facility, "hpclog")
	if err != nil {
		return nil, err
	}
	return New(writer), nil
}

// New returns a sink that writes to w, and closes it.
func New(w *syslog.Writer) sinks.Sink { return &sink{Writer: w, line: format.JSON()} }

type sink struct {
	*syslog.Writer
	line  format.Line
	sites record.SiteCache
}

func (s *sink) Write(records []sinks.Record) error {
	send := [...]func(string) error{s.Debug, s.Debug, s.Info, s.Warning, s.Err, s.Crit}
	for _, r := range records {
		level := min(r.Level, sinks.Fatal)
		e := record.Event{Time: r.Time.UnixNano(), Process: &record.Process{Rank: r.Rank, Host: r.Host, PID: r.PID}, Thread: int32(r.Thread), Level: record.Level(level)}
		e.Site, e.Values = s.sites.Capture(record.Place{Channel: r.Channel, File: r.File, Function: r.Function, Line: r.Line}, record.KindNamed(r.Kind), r.Message, r.Fields)
		if err := send[level](string(s.line([]byte("@cee: "), &e))); err != nil {
			return err
		}
	}
	return nil
}

func (*sink) Flush() error { return nil }
