// Package early has an init with effects, which runs before that of package log.
package early

import "os"

func init() {
	file, _ := os.OpenFile("inits", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	_, _ = file.WriteString("initialised\n")
	_, _ = os.Stdout.WriteString("initialised\n")
}
