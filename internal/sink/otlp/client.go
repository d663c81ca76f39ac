package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http/httptrace"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	sdk "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/sinks"
)

const (
	firstRetry, longestRetry = 200 * time.Millisecond, 5 * time.Second
	// retryFor is how long a collector may say that it is busy before a batch is given up.
	retryFor       = 5 * time.Minute
	defaultTimeout = 10 * time.Second
)

var errNoAnswer = errors.New("the collector did not answer in time")

type client struct {
	exporter *otlploghttp.Exporter
	provider *sdk.LoggerProvider
	batch    batch
	timeout  time.Duration // for one request
}

// setting reads an OTEL_EXPORTER_OTLP_ variable, and prefers its LOGS_ variant.
func setting(name string) string {
	return cmp.Or(settings.Clean(os.Getenv("OTEL_EXPORTER_OTLP_LOGS_"+name)), settings.Clean(os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

// fullEndpoint returns the URL to send to. It rejects an invalid one, which
// the exporter would silently replace by its default.
func fullEndpoint(endpoint string) (string, error) {
	asItIs, text := settings.Clean(os.Getenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT")) != "", cmp.Or(settings.Clean(endpoint), setting("ENDPOINT"), "http://localhost:4318")
	target, err := url.Parse(text)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return "", fmt.Errorf("the OTLP endpoint %q is not a URL such as http://collector:4318", text)
	}
	if endpoint == "" && !asItIs || endpoint != "" && strings.Trim(target.Path, "/") == "" {
		target = target.JoinPath("/v1/logs")
	}
	return target.String(), nil
}

func newClient(endpoint string) (*client, error) {
	if strings.EqualFold(settings.Clean(os.Getenv("OTEL_SDK_DISABLED")), "true") {
		return nil, nil
	}
	if protocol := setting("PROTOCOL"); protocol != "" && !strings.EqualFold(protocol, "http/protobuf") {
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q, and hpclog speaks http/protobuf (as a rule on port 4318)", protocol)
	}
	endpoint, err := fullEndpoint(endpoint)
	if err != nil {
		return nil, err
	}
	c, ctx := &client{timeout: defaultTimeout}, context.Background()
	if millis, err := strconv.Atoi(setting("TIMEOUT")); err == nil && millis > 0 {
		c.timeout = time.Duration(millis) * time.Millisecond
	}
	retry := otlploghttp.RetryConfig{Enabled: true, InitialInterval: firstRetry, MaxInterval: longestRetry, MaxElapsedTime: retryFor}
	// The exporter's own timeout would also cut short the pauses that a collector asks for.
	if c.exporter, err = otlploghttp.New(ctx, otlploghttp.WithEndpointURL(endpoint), otlploghttp.WithRetry(retry), otlploghttp.WithTimeout(0)); err != nil {
		return nil, err
	}
	origin, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "hpclog")), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	options := []sdk.LoggerProviderOption{sdk.WithResource(origin), sdk.WithProcessor(&c.batch)}
	if os.Getenv("OTEL_LOGRECORD_ATTRIBUTE_COUNT_LIMIT") == "" {
		options = append(options, sdk.WithAttributeCountLimit(-1))
	}
	c.provider = sdk.NewLoggerProvider(options...)
	return c, nil
}

// rejected extracts the count from the exporter's error for a partial success, which has no public type.
var rejected = regexp.MustCompile(`(?s)^OTLP partial success: .*\((\d+) \w+ rejected\)$`)

// send returns how many records are lost. The exporter retries the HTTP statuses that
// OTLP allows, but not failed connections, so send retries those until ctx ends.
func (c *client) send(ctx context.Context, records []sinks.Record, failed func(error)) (lost int, err error) {
	c.batch = c.batch[:0]
	for i := range records {
		c.provider.Logger(records[i].Channel).Emit(ctx, convert(&records[i]))
	}
	for pause := firstRetry; ctx.Err() == nil; pause = min(2*pause, longestRetry) {
		if err = c.export(ctx); err == nil {
			return 0, nil
		}
		if match := rejected.FindStringSubmatch(err.Error()); match != nil {
			lost, _ = strconv.Atoi(match[1])
			return min(lost, len(records)), err
		}
		if connection, isConnection := errors.AsType[*url.Error](err); isConnection {
			failed(connection)
		} else if !errors.Is(err, errNoAnswer) {
			break
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
		}
	}
	return len(records), err
}

// export sends the batch. The timeout applies to each HTTP request, and not to the pauses between retries.
func (c *client) export(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(c.timeout, func() { cancel(errNoAnswer) })
	defer timer.Stop()
	err := c.exporter.Export(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:              func(string) { timer.Reset(c.timeout) },
		GotFirstResponseByte: func() { timer.Reset(retryFor) },
	}), c.batch)
	if err != nil && errors.Is(context.Cause(ctx), errNoAnswer) {
		return errNoAnswer
	}
	return err
}

// batch is an SDK processor that only collects records. The SDK's batch
// processor drops records without counting them.
type batch []sdk.Record

func (b *batch) OnEmit(_ context.Context, r *sdk.Record) error {
	*b = append(*b, r.Clone())
	return nil
}

func (*batch) Enabled(context.Context, sdk.EnabledParameters) bool { return true }
func (*batch) Shutdown(context.Context) error                      { return nil }
func (*batch) ForceFlush(context.Context) error                    { return nil }
