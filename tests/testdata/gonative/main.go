// Command gonative is its own drain, and calls the function work of the library that its argument names.
package main

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>

static void call_work(const char *path) { ((void (*)(void))dlsym(dlopen(path, RTLD_NOW), "work"))(); }
*/
import "C"

import (
	"os"

	"github.com/hpclog/hpclog/log"
)

func main() {
	if err := log.Start(log.WithTrace("all"), log.WithOutput("run.log")); err != nil {
		panic(err)
	}
	defer log.Close()
	C.call_work(C.CString(os.Args[1]))
}
