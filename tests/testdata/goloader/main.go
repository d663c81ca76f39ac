// Command goloader opens the library that its first argument names, on the path of the others.
package main

import (
	"fmt"
	"os"

	"github.com/hpclog/hpclog/channels/unified"
)

func main() {
	library, err := unified.Open(os.Args[1], os.Args[2:]...)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(library.Path())
}
