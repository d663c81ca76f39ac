// Command hpclog runs programs under hpclog, reads their logs, and controls
// those that are running. See hpclog --help.
package main

import (
	"os"

	"github.com/hpclog/hpclog/internal/command"
)

func main() { os.Exit(command.Main(os.Args[1:])) }
