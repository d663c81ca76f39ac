package reader_test

import (
	"strings"
	"testing"

	"github.com/hpclog/hpclog/sinks/reader"
)

func TestPanicInTheCallersLoopStaysTheSame(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "own" {
			t.Errorf("the panic is %v", cause)
		}
	}()
	for range reader.Decode(strings.NewReader("no log\n")) {
		panic("own")
	}
}
