// Command gocloses goes on after log.Close. Each argument is a step.
package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/hpclog/hpclog/channels/mem"
	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/sinks"
)

// telling is a sink that prints how many of the program's records it had when it is closed.
type telling struct{ sinks.Memory }

func (s *telling) Close() error {
	count := 0
	for _, record := range s.Records() {
		if record.Channel == "test" {
			count++
		}
	}
	_, err := fmt.Println("sink closed after", count)
	return err
}

func main() {
	var options []log.Option
	records := 0
	for _, step := range os.Args[1:] {
		switch name, value, _ := strings.Cut(step, "="); name {
		case "sink":
			options = append(options, log.WithSink(new(telling)))
		case "output":
			options = append(options, log.WithOutput(value))
		case "start":
			if err := log.Start(append(options, log.WithTrace("test"))...); err != nil {
				panic(err)
			}
			options = nil
		case "log":
			log.Channel("test").Info(fmt.Sprint("record ", records))
			records++
		case "warn":
			log.Channel("test").Warn(value)
		case "leak":
			mem.Allocated(mem.Host, 0x10, 64)
		case "close":
			log.Close()
		case "print":
			fmt.Print(strings.ReplaceAll(value, "/", "\n"))
		case "show":
			text, _ := os.ReadFile(value)
			fmt.Fprint(os.Stderr, string(text))
		case "kill":
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		case "exit":
			status, _ := strconv.Atoi(value)
			os.Exit(status)
		}
	}
}
