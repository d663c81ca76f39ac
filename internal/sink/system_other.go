//go:build !(linux || darwin || freebsd)

package sink

import "os"

func writeAll(file *os.File, data []byte) error {
	_, err := file.Write(data)
	return err
}

func flock(*os.File) (taken, works bool) { return false, false }

func unflock(*os.File) {}
