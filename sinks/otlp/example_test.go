package otlp_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/sinks/otlp"
)

func ExampleNew() {
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { fmt.Println(r.Method, r.URL) }))
	defer collector.Close()

	sink, err := otlp.New(collector.URL)
	if err == nil {
		err = log.Start(log.WithSink(sink))
	}
	if err != nil {
		panic(err)
	}
	defer log.Close()
	log.Channel("solver").Warn("step too large")
	// Output: POST /v1/logs
}
