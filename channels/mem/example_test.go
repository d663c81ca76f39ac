package mem_test

import (
	"github.com/hpclog/hpclog/channels/mem"
	"github.com/hpclog/hpclog/log"
)

func Example() {
	if err := log.Start(log.WithRecord("mem"), log.WithOutput("stdout?pattern={msg}")); err != nil {
		panic(err)
	}
	defer log.Close()
	mem.Allocated(mem.Device(0), 0x1000, 4096)
	mem.Allocated(mem.Device(0), 0x2000, 1024)
	mem.Freed(mem.Device(0), 0x2000)
	// Output:
	// device 0 at exit: 4 KB in 1 block live, peak 5 KB	space="device 0" blocks=1 bytes=4096 peak_bytes=5120
	// leak: 4 KB in 1 block allocated here	space="device 0" blocks=1 bytes=4096
}
