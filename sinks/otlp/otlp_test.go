package otlp_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/sinks"
	"github.com/hpclog/hpclog/sinks/otlp"
)

// server answers with each status in turn, and then with 200 and last.
type server struct {
	sync.Mutex
	statuses []int
	last     []byte
	bodies   [][]byte
	request  *http.Request
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	body, _ := io.ReadAll(r.Body)
	if s.bodies, s.request = append(s.bodies, body), r; len(s.bodies) <= len(s.statuses) {
		w.WriteHeader(s.statuses[len(s.bodies)-1])
		return
	}
	w.Header().Set("Content-Type", "application/x-protobuf")
	_, _ = w.Write(s.last)
}

var three = slices.Repeat([]sinks.Record{{Channel: "solver", Message: "not UTF-8: \xff", Fields: []zap.Field{zap.Ints("list", []int{1}), zap.Int("thread.id", 1)}}}, 3)

func open(t *testing.T, endpoint string) sinks.Sink {
	t.Helper()
	sink, err := otlp.New(endpoint)
	if err == nil {
		err = sink.Write(three)
	}
	if err != nil {
		t.Fatal(err)
	}
	return sink
}

func TestOnlyWhatOTLPAllowsIsRetried(t *testing.T) {
	for name, c := range map[string]struct {
		statuses []int
		last     []byte
		requests int
		loss     string
	}{
		"busy":            {[]int{429, 503}, nil, 3, ""},
		"internal_error":  {[]int{500}, nil, 1, "3 records lost"},
		"partial_success": {nil, []byte{0x0a, 2, 0x08, 2}, 1, "2 records lost"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &server{statuses: c.statuses, last: c.last}
			collector := httptest.NewServer(s)
			defer collector.Close()
			loss := ""
			if err := open(t, collector.URL).Close(); err != nil {
				loss, _, _ = strings.Cut(err.Error(), ":")
			}
			if len(s.bodies) != c.requests || loss != c.loss || bytes.Count(s.bodies[0], []byte("thread.id_")) != 3 {
				t.Errorf("%d requests and the loss %q; the first was %q", len(s.bodies), loss, s.bodies[0])
			}
		})
	}
}

func TestRecordsWaitForACollectorThatComesLate(t *testing.T) {
	s := new(server)
	collector := httptest.NewUnstartedServer(s)
	defer collector.Close()
	address := collector.Listener.Addr().String()
	_ = collector.Listener.Close()
	sink := open(t, "http://"+address)
	err := sink.Flush()
	if err == nil {
		collector.Listener, err = net.Listen("tcp", address)
	}
	if err != nil {
		t.Fatal(err)
	}
	collector.Start()
	for deadline, arrived := time.Now().Add(20*time.Second), false; !arrived && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		s.Lock()
		arrived = len(s.bodies) > 0
		s.Unlock()
	}
	if err := sink.Close(); err != nil {
		t.Error(err)
	}
}

func TestSilentCollectorHoldsNobodyUpAndLossesAreCounted(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0") // it never accepts
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var memory sinks.Memory
	if err := log.Start(log.WithTrace("test"), log.WithOutput("otlp://"+listener.Addr().String()+"?channels=test"), log.WithFilteredSink(&memory, log.WarnLevel)); err != nil {
		t.Fatal(err)
	}
	for range 1000 {
		log.Channel("test").Info("record")
	}
	log.Flush()
	log.Close()
	lost := int64(0)
	for _, r := range memory.Records() {
		lost += r.Fields[0].Integer
	}
	if lost != 1000 {
		t.Errorf("the warnings are %v", memory.Records())
	}
}

func TestEnvironmentIsHonoured(t *testing.T) {
	s := new(server)
	collector := httptest.NewServer(s)
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", " "+collector.URL+"/base/\r")
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "team=melt")
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "cluster=north")
	sink, err := sinks.Open("otlp://")
	if err != nil || sink.Write(three) != nil || sink.Close() != nil {
		t.Fatal("cannot send", err)
	}
	if s.request.URL.Path != "/base/v1/logs" || s.request.Header.Get("team") != "melt" || !bytes.Contains(s.bodies[0], []byte("north")) {
		t.Errorf("the request is %v", s.request)
	}
	t.Setenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", collector.URL+"/exact")
	if open(t, "").Close() != nil || s.request.URL.Path != "/exact" {
		t.Errorf("the path is %s", s.request.URL.Path)
	}
	for name, bad := range map[string]string{"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc", "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": "no-scheme:4318"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, bad)
			if _, err := otlp.New(""); err == nil || !strings.Contains(err.Error(), bad) {
				t.Errorf("the error is %v", err)
			}
		})
	}
	t.Setenv("OTEL_SDK_DISABLED", "TRUE")
	if open(t, "").Close() != nil || len(s.bodies) != 2 {
		t.Errorf("%d requests", len(s.bodies))
	}
}
