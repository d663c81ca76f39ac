// Command hpclog-drain writes out the journal of one process. libhpclog and
// log.Start run it; people have no need to.
package main

import "github.com/hpclog/hpclog/log"

func main() { log.ServeDrain() }
