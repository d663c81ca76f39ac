// Command golog does the benchmark's work with one Go logger, and prints its
// figures on one line.
//
// usage: golog LOGGER MODE COUNT PATH
package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"
)

const (
	batch = 20
	pause = 200 * time.Microsecond
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	name, mode, path := os.Args[1], os.Args[2], os.Args[4]
	count, err := strconv.Atoi(os.Args[3])
	must(err)
	var l logger
	switch {
	case name == "hpclog":
		l = openHpclog(path)
	case mode == "caller": // a peer pays for no output, while hpclog's drain writes its file
		l = peers[name](io.Discard)
		l.flush = func() {}
	default:
		file, err := os.Create(path)
		must(err)
		buffered := bufio.NewWriterSize(file, 256<<10)
		l = peers[name](buffered)
		l.flush = func() { must(buffered.Flush()) }
	}

	switch began := time.Now(); mode {
	case "disabled":
		l.disabled(count)
		fmt.Println(float64(time.Since(began)) / float64(count))
	case "guarded":
		l.guarded(count)
		fmt.Println(float64(time.Since(began)) / float64(count))
	case "caller":
		measureCaller(l, count)
	case "sustained":
		l.steps(0, count)
		l.flush()
		fmt.Println(float64(count) / time.Since(began).Seconds() / 1e6)
	default:
		l.steps(0, count)
		self, _ := os.FindProcess(os.Getpid())
		must(self.Kill())
	}
	l.flush()
	if l.close != nil {
		l.close()
	}
}

func measureCaller(l logger, count int) {
	took := make([]float64, count/batch)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := range took {
		began := time.Now()
		l.steps(i*batch, (i+1)*batch)
		elapsed := time.Since(began)
		took[i] = float64(elapsed) / batch
		for time.Since(began) < elapsed+pause {
			continue
		}
	}
	runtime.ReadMemStats(&after)
	slices.Sort(took)
	// Whole allocations per record, as go test counts them.
	fmt.Println(took[len(took)/2], took[len(took)-1-len(took)/1000], (after.Mallocs-before.Mallocs)/uint64(count))
}
