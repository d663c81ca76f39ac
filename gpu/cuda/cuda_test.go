package cuda_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/gpu/cuda"
	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/sinks"
)

func TestCheckLogsAndReturnsTheSameParts(t *testing.T) {
	var memory sinks.Memory
	if err := log.Start(log.WithSink(&memory)); err != nil {
		t.Fatal(err)
	}
	err := fmt.Errorf("wrapped: %w", cuda.Check("cuMemAlloc", uint32(2)))
	success, busy := cuda.Check("cudaFree", uint32(0)), cuda.Check("cudaStreamQuery", uint32(600))
	log.Close()

	failed, ok := errors.AsType[*cuda.Error](err)
	if !ok || !errors.Is(err, cuda.Code(2)) || errors.Is(err, cuda.Code(1)) || success != nil || !errors.Is(busy, cuda.Code(600)) {
		t.Fatalf("the errors are %v, %v and %v", err, success, busy)
	}
	records := memory.Records()
	if len(records) != 1 || records[0].Message != "cuMemAlloc failed: CUDA_ERROR_OUT_OF_MEMORY" || records[0].File != "cuda_test.go" ||
		records[0].Line != failed.Line || !strings.HasSuffix(err.Error(), records[0].Message) {
		t.Errorf("for %v the records are %v", err, records)
	}
	if want := fmt.Sprintf("cuda_test.go:%d: cudaStreamQuery failed: cudaErrorNotReady", failed.Line+1); busy.Error() != want {
		t.Errorf("got %q, want %q", busy, want)
	}
}
