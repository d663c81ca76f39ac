// Command hpclog-drain writes out the journals of a launch on one node. libhpclog,
// log.Start and hpclog run start it; people have no need to.
package main

import "github.com/hpclog/hpclog/log"

func main() { log.ServeDrain() }
