// Command gocuda lets the kernel of mock_driver.cpp log.
package main

import (
	"errors"
	"fmt"

	"github.com/hpclog/hpclog/channels/unified"
	"github.com/hpclog/hpclog/gpu/cuda"
	"github.com/hpclog/hpclog/log"
)

func main() {
	fmt.Println(cuda.Start(1))
	var launch func()
	driver, err := unified.Open("libcuda.so.1")
	if err := errors.Join(err, log.Start(), cuda.Start(1), cuda.Start(1), unified.Bind(driver, "launch", &launch)); err != nil {
		panic(err)
	}
	log.SetRank(5, 8)
	launch()
	fmt.Println(cuda.Start(0))
	log.Close()
	launch() // the memory is still there
}
