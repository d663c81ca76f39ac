package sys

import "os"

// Streams are the stdout and stderr of one process. Each is looked up at every
// write, since a Go program may assign to os.Stdout and os.Stderr at any time.
type Streams struct{ Stdout, Stderr **os.File }

// OwnStreams returns the streams of the calling process.
func OwnStreams() Streams { return Streams{&os.Stdout, &os.Stderr} }

// Same reports whether both streams lead to one terminal, pipe or file.
func (s Streams) Same() bool {
	out, outErr := (*s.Stdout).Stat()
	err, errErr := (*s.Stderr).Stat()
	return outErr == nil && errErr == nil && os.SameFile(out, err)
}
