// Command hpclog runs programs under hpclog, reads their logs, and controls
// those that are running. See hpclog --help.
package main

import (
	"os"

	"github.com/hpclog/hpclog/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
