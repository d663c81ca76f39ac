package main

// These let a native program name journald:// and syslog://.
import (
	_ "github.com/hpclog/hpclog/sinks/journald"
	_ "github.com/hpclog/hpclog/sinks/syslog"
)
