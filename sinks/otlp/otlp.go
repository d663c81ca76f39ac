// Package otlp sends records to an OpenTelemetry collector, over HTTP.
//
// Importing it lets HPCLOG_OUTPUT name otlp://HOST:PORT, otlps://HOST:PORT for
// TLS, or otlp:// for the endpoint in the OTEL_* variables.
package otlp

import (
	"errors"
	"net/url"
	"time"

	"github.com/hpclog/hpclog/internal/sink/otlp"
	"github.com/hpclog/hpclog/sinks"
)

func init() {
	for scheme, protocol := range map[string]string{"otlp": "http", "otlps": "https"} {
		sinks.Register(scheme, func(target *url.URL) (sinks.Sink, error) {
			switch {
			case target.RawQuery != "":
				return nil, errors.New("its only options are level and channels; the OTEL_* variables set the rest")
			case target.Host == "":
				return New("")
			}
			return New((&url.URL{Scheme: protocol, Host: target.Host, Path: target.Path}).String())
		})
	}
}

// New returns a sink for an endpoint such as http://collector:4318, or for that
// of the OTEL_* variables if it is empty.
//
// The sink queues up to 32 MiB. It waits for no collector that is unreachable,
// or has taken nothing for two seconds. What it cannot send is counted as lost.
func New(endpoint string) (sinks.Sink, error) {
	sink, err := otlp.New(endpoint, otlp.Patience{Slow: 2 * time.Second})
	if err != nil {
		return nil, err
	}
	return sink, nil
}
