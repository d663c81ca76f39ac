//go:build !(linux || darwin || freebsd)

package sink

import "os"

func writeAll(file *os.File, data []byte) error {
	_, err := file.Write(data)
	return err
}

func takenByAnother(*os.File) bool { return false }

func release(file *os.File) error { return file.Close() }

func isAnotherUsers(string) bool { return false }
