package otlp

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpclog/hpclog/sinks"
)

// deliver sends a record with a timeout of 200 ms to a collector that answers its first request with first.
func deliver(t *testing.T, first http.HandlerFunc) (took time.Duration) {
	t.Helper()
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "200")
	var requests atomic.Int32
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			first(w, r)
		}
	}))
	defer collector.Close()
	began := time.Now()
	sink, err := New(collector.URL, Patience{Slow: 20 * time.Second, Unreachable: 20 * time.Second})
	if err != nil {
		t.Fatal(err)
	}
	if err := sink.Write([]sinks.Record{{Channel: "test"}}); err != nil {
		t.Fatal(err)
	}
	if err := sink.Close(); err != nil || requests.Load() != 2 {
		t.Fatalf("after %d requests: %v", requests.Load(), err)
	}
	return time.Since(began)
}

func TestPauseThatTheCollectorAsksForMayOutlastTheTimeout(t *testing.T) {
	took := deliver(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	if took < time.Second {
		t.Errorf("the second request came after %v", took)
	}
}

func TestRequestWithoutAnAnswerIsSentAgain(t *testing.T) {
	deliver(t, func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second) })
}
