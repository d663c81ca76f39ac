// Package examine makes a Go program read debug information itself, so that its C code
// has files and lines without hpclog-drain. Import it for that effect. It adds about 2 MB.
//
// A standby copy never returns from the init of package core. This init comes
// before that one because its path sorts first, and it imports nothing that core lacks.
package examine

import "github.com/hpclog/hpclog/internal/watch"

func init() { watch.ExamineInProcess() }
