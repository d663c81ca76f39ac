// Package early has an init with effects, which runs before that of package core.
package early

import "os"

func init() {
	file, _ := os.OpenFile("inits", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	_, _ = file.WriteString("initialised\n")
}
