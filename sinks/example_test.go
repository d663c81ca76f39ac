package sinks_test

import (
	"fmt"
	"net/url"

	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/sinks"
)

type banner struct{ title string }

func (b banner) Write(records []sinks.Record) error {
	for _, r := range records {
		fmt.Println(b.title, r.Level, r.Message)
	}
	return nil
}

func (banner) Flush() error { return nil }
func (banner) Close() error { return nil }

// With a scheme, HPCLOG_OUTPUT can choose the sink too.
func ExampleRegister() {
	sinks.Register("banner", func(target *url.URL) (sinks.Sink, error) { return banner{target.Host}, nil })
	if err := log.Start(log.WithOutput("banner://ocean?level=warn")); err != nil {
		panic(err)
	}
	defer log.Close()
	log.Channel("solver").Warn("step too large")
	// Output: ocean warn step too large
}
