// Command gopanic logs 1,000 records, and then panics in a goroutine. With an argument it ends well.
package main

import (
	"fmt"
	"os"

	"github.com/hpclog/hpclog/log"
	_ "github.com/hpclog/hpclog/tests/testdata/gopanic/early"
)

func main() {
	if err := log.Start(log.WithTrace("test"), log.WithOutput("logs/run.jsonl")); err != nil {
		panic(err)
	}
	defer log.Close()
	if len(os.Args) > 1 {
		return
	}
	go func() {
		for i := range 1000 {
			log.Channel("test").Info(fmt.Sprint("record ", i))
		}
		panic("bad mesh")
	}()
	select {}
}
