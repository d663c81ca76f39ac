// Command mixed logs in turn from Go, from its own C and from the plugin that
// its argument names, before log.Start, after it and after log.Close.
package main

/*
#cgo CFLAGS: -I${SRCDIR}/../../../cgoexport
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <hpclog.h>

static void own_log(int number) { HPCLOG_INFO("own", "record %d", number); }

static void call_plugin(const char *path, int number) {
    ((void (*)(int))dlsym(dlopen(path, RTLD_NOW), "plugin_log"))(number);
}
*/
import "C"

import (
	"fmt"
	"os"

	_ "github.com/hpclog/hpclog/cgoexport"
	"github.com/hpclog/hpclog/log"
)

func main() {
	plugin := C.CString(os.Args[1])
	turns := func(from, to int) {
		for i := from; i < to; i += 3 {
			log.Channel("go").Info(fmt.Sprint("record ", i))
			C.own_log(C.int(i + 1))
			C.call_plugin(plugin, C.int(i+2))
		}
	}
	turns(-3, 0)
	if err := log.Start(log.WithTrace("all"), log.WithOutput("run.log")); err != nil {
		panic(err)
	}
	turns(0, 30000)
	log.Close()
	turns(-6, -3)
}
