package channels_test

import (
	"github.com/hpclog/hpclog/channels"
	"github.com/hpclog/hpclog/log"
)

func Example() {
	if err := log.Start(log.WithTrace("mpi"), log.WithOutput("stdout?pattern=[{channel}] {msg}")); err != nil {
		panic(err)
	}
	defer log.Close()
	channels.MPI.Debug("halos exchanged")
	// Output: [mpi] halos exchanged
}
