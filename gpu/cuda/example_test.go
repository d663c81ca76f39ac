package cuda_test

import (
	"errors"
	"fmt"

	"github.com/hpclog/hpclog/gpu/cuda"
	"github.com/hpclog/hpclog/log"
)

func ExampleCheck() {
	if err := log.Start(log.WithOutput("stdout?pattern={msg}")); err != nil {
		panic(err)
	}
	defer log.Close()
	status := uint32(2) // from C.cudaMalloc
	if failed, ok := errors.AsType[*cuda.Error](cuda.Check("cudaMalloc", status)); ok {
		fmt.Println(failed.Call, failed.Code)
	}
	// Output:
	// cudaMalloc failed: cudaErrorMemoryAllocation	call=cudaMalloc error=cudaErrorMemoryAllocation code=2
	// cudaMalloc cudaErrorMemoryAllocation
}
