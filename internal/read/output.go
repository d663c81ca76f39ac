package read

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

// Output is the files that one output has written, for a caller that needs no order between outputs.
type Output struct {
	// Path is that of its current file.
	Path string
	// Files are the paths of those that are wanted, oldest first. A rotated one may have been compressed, and have ".gz" added.
	Files []string
	// Named is set if the user gave a file itself, and not its folder.
	Named bool
}

// Outputs returns what Open has found, apart from pipes.
func (s *Set) Outputs() (outputs []Output) {
	for _, f := range s.folders {
		for _, name := range slices.Sorted(maps.Keys(f.chains)) {
			c := f.chains[name]
			o := Output{Path: filepath.Join(f.path, name), Named: c.named}
			for _, backup := range slices.Compact(c.queue) {
				o.Files = append(o.Files, filepath.Join(f.path, backup))
			}
			if files := c.files(); c.wantsCurrent && (files.unsettled || files.current != nil && !os.SameFile(files.current, s.options.Except)) {
				o.Files = append(o.Files, o.Path)
			}
			if len(o.Files) > 0 {
				outputs = append(outputs, o)
			}
		}
	}
	return outputs
}

// OutputAt returns the files of the output whose current file has that path.
func OutputAt(path string) Output {
	name := filepath.Base(path)
	f := folder{path: filepath.Dir(path), chains: map[string]*chain{name: nil}}
	_ = f.look() // without a folder there are no files
	o := Output{Path: path}
	for _, backup := range slices.Compact(f.outputs[name].backups) {
		o.Files = append(o.Files, filepath.Join(f.path, backup))
	}
	if f.outputs[name].current != nil {
		o.Files = append(o.Files, path)
	}
	return o
}

// Part is one open file of an Output.
type Part struct {
	*os.File
	Info    fs.FileInfo
	scanner *logfile.Scanner
}

// OpenPart takes one of Output.Files.
func OpenPart(path string) (*Part, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = os.Open(path + ".gz")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Part{File: file, Info: info}, nil
}

// Entries returns those after the bookmark, as far as the file went when it was opened.
func (p *Part) Entries(reading *logfile.Reading, after logfile.Bookmark) (iter.Seq[*logfile.Entry], error) {
	head := make([]byte, 2)
	_, _ = p.ReadAt(head, 0)
	left := p.Info.Size() - after.From
	source, err := decoded(io.NewSectionReader(p.File, after.From, left), head)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Name(), err)
	}
	p.scanner = logfile.NewScanner(reading, p.Name(), source, int(min(max(left+1, 4<<10), 256<<10)))
	p.scanner.Resume(after)
	return func(yield func(*logfile.Entry) bool) {
		for e := new(logfile.Entry); p.scanner.Next(e) == nil && yield(e); {
			continue
		}
	}, nil
}

// Finish comes after the last of Entries. It also reports whether the file ends within a record.
func (p *Part) Finish() (end logfile.Bookmark, cut bool, err error) {
	err = p.scanner.Close()
	return p.scanner.Bookmark(), p.scanner.EndsShort(), err
}
