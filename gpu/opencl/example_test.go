package opencl_test

import (
	"errors"
	"fmt"

	"github.com/hpclog/hpclog/gpu/opencl"
	"github.com/hpclog/hpclog/log"
)

func ExampleCheck() {
	if err := log.Start(log.WithOutput("stdout?pattern={msg}")); err != nil {
		panic(err)
	}
	defer log.Close()
	status := int32(-51) // from C.clSetKernelArg
	err := opencl.Check("clSetKernelArg", status)
	fmt.Println(errors.Is(err, opencl.Code(-51)))
	// Output:
	// clSetKernelArg failed: CL_INVALID_ARG_SIZE	call=clSetKernelArg error=CL_INVALID_ARG_SIZE code=-51
	// true
}
