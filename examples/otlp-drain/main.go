// Command otlp-drain lets C, C++ and Fortran programs log to an OpenTelemetry collector:
//
//	hpclog run --drain ./otlp-drain --trace all --output otlp://collector:4318 -- ./app
package main

import (
	"github.com/hpclog/hpclog/log"
	_ "github.com/hpclog/hpclog/sinks/otlp"
)

func main() { log.ServeDrain() }
