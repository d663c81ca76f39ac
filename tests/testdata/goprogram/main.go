// Command goprogram runs the scenario that its first argument names, with its
// second as a number.
package main

import (
	"context"
	"fmt"
	stdlog "log"
	"log/slog"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/channels/mem"
	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/sinks"
)

var test = log.Channel("test")

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func count(word string, from, to int) {
	for i := from; i < to; i++ {
		test.Info(word + " " + strconv.Itoa(i))
	}
}

func pause() {
	fmt.Println("paused")
	_, _ = os.Stdin.Read(make([]byte, 1))
}

func inGoroutines(work func(index int)) {
	var group sync.WaitGroup
	for index := range 4 {
		group.Go(func() { work(index) })
	}
	group.Wait()
}

var nowhere *int

func writeThroughNil() {
	*nowhere = 1 // the faulting line
}

// stuck is a sink that never takes a record.
type stuck struct{ sinks.Memory }

func (*stuck) Write([]sinks.Record) error { select {} }

type wrapper struct{ slog.Handler }

func (w wrapper) Handle(ctx context.Context, r slog.Record) error { return w.Handler.Handle(ctx, r) }

// unstarted scenarios do not call log.Start first.
var unstarted = map[string]func(n int){
	"direct": func(n int) {
		count("record", 0, n)
		must(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	},
	"standard_log": func(n int) {
		if n > 0 {
			must(log.Start())
		}
		handler := test.Slog().Handler()
		if n > 1 {
			handler = wrapper{slog.NewMultiHandler(wrapper{handler})}
		}
		slog.SetDefault(slog.New(handler))
		stdlog.Print("only info")
		func() {
			defer func() { _ = recover(); stdlog.Print("recovered") }()
			stdlog.Panicf("%d cells", -1)
		}()
		if n > 2 {
			slog.NewLogLogger(handler, slog.LevelDebug).Fatalln("cannot open mesh")
		}
		stdlog.Fatal("cannot open mesh") // the last words
	},
	"restarts": func(n int) {
		done := make(chan struct{})
		go func() {
			inGoroutines(func(index int) { count(fmt.Sprint("thread", index), 0, n) })
			close(done)
		}()
		for {
			must(log.Start())
			time.Sleep(time.Millisecond)
			log.Close()
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
			}
		}
	},
	"memory": func(n int) {
		mem.Allocated(mem.Pinned, 0x10, 2048) // before Start
		must(log.Start(log.WithRecord("mem")))
		defer log.Close()
		mem.Allocated(mem.Device(1), 0x10, 1<<20)
		mem.Freed(mem.Device(1), 0x10)
		mem.Freed(mem.Device(1), 0x10) // again
		mem.Allocated(mem.Host, 0, n)
	},
	"dead_sink": func(n int) {
		must(log.Start(log.WithSink(new(stuck))))
		count("record", 0, n)
		must(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	},
}

var started = map[string]func(n int){
	"count": func(n int) { count("record", 0, n) },
	"two_halves": func(n int) {
		count("record", 0, n/2)
		log.Flush()
		pause()
		count("record", n/2, n)
	},
	"threads": func(n int) {
		inGoroutines(func(index int) {
			for i := 0; i < n; i += 100 {
				count(fmt.Sprint("thread", index), i, i+100)
				runtime.Gosched()
			}
		})
	},
	"load": func(int) {
		file, err := os.OpenFile("returned", os.O_RDWR, 0)
		must(err)
		memory, err := syscall.Mmap(int(file.Fd()), 0, 4096, syscall.PROT_WRITE|syscall.PROT_READ, syscall.MAP_SHARED)
		must(err)
		inGoroutines(func(index int) {
			for i := int64(0); ; i++ {
				test.Info("load", zap.Int("g", index), zap.Int64("i", i), zap.Bool("end", true))
				atomic.StoreInt64((*int64)(unsafe.Pointer(&memory[64*index])), i+1)
			}
		})
	},
	"live": func(n int) {
		for round := range n {
			log.Channel("a").Debug(fmt.Sprint("a ", round))
			log.Channel("b").Debug(fmt.Sprint("b ", round))
			pause()
		}
	},
	"flood": func(n int) {
		count("first", 0, 1)
		log.Flush()
		pause()
		count("record", 0, n)
		pause()
		must(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	},
	"panic": func(n int) {
		count("record", 0, n)
		writeThroughNil()
	},
	"panic_elsewhere": func(n int) {
		count("record", 0, n)
		go writeThroughNil()
		select {}
	},
	"recovers": func(n int) {
		for i := range n {
			func() {
				defer func() {
					_ = recover()
					count("record", i, i+1)
				}()
				writeThroughNil()
			}()
		}
	},
	"fatal": func(n int) {
		count("record", 0, n)
		test.Fatal("last words")
	},
	"exit": func(n int) {
		count("record", 0, n)
		os.Exit(3)
	},
}

func main() {
	n, _ := strconv.Atoi(os.Args[2])
	if scenario := unstarted[os.Args[1]]; scenario != nil {
		scenario(n)
		return
	}
	must(log.Start())
	defer log.Close()
	started[os.Args[1]](n)
}
