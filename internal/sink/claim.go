package sink

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hpclog/hpclog/internal/settings"
)

// claim opens and locks the output's file. If another writer holds it, claim takes a
// longer name, because lumberjack loses records when two writers share a file.
// Creating the file here also gives it the umask's mode, which lumberjack then keeps.
func claim(spec *settings.Output, options Options) (*os.File, error) {
	suffix := suffixOf(spec, options.Origin)
	own := settings.WithSuffix(spec.Path, suffix)
	names := []string{spec.Path, own}
	if exists(own) && (options.Continued || spec.Shared) || spec.Shared && isAnotherUsers(spec.Path) {
		names = names[1:]
	}
	// Process ids repeat across nodes and containers, and a Go program may
	// write beside the drain of its own native code.
	for n := 2; n < 100; n++ {
		names = append(names, settings.WithSuffix(spec.Path, fmt.Sprintf("%s.%d", suffix, n)))
	}

	// A dying drain loses its lock on the journal before those on its files, so its successor waits for them.
	var patientUntil time.Time
	if options.Interrupted || spec.Shared && options.Continued {
		patientUntil = time.Now().Add(2 * time.Second)
	}
	for _, name := range names {
		file, err := os.OpenFile(name, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666)
		if err != nil {
			return nil, err
		}
		taken := takenByAnother(file)
		for ; taken && time.Now().Before(patientUntil); taken = takenByAnother(file) {
			time.Sleep(time.Millisecond)
		}
		if !taken {
			return file, nil
		}
		_ = file.Close()
	}
	return nil, errors.New("other writers hold it and every name that could stand in for it")
}

func suffixOf(spec *settings.Output, origin *settings.Origin) string {
	if spec.Shared {
		return fmt.Sprintf(".l%.8s", origin.Agent) // the same for an agent that takes over
	}
	return fmt.Sprintf(".p%d", origin.PID)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// FlightPath returns where the flight recorder goes beside a file. If a launch
// has had to give its node file a longer name, this has that too.
func FlightPath(spec *settings.Output, origin *settings.Origin) string {
	path := spec.Path
	if own := settings.WithSuffix(path, suffixOf(spec, origin)); spec.Shared && exists(own) {
		path = own
	}
	return settings.WithSuffix(path, ".flight")
}

// mendLastLine makes a text file end in a newline. If torn is set, an earlier drain of this
// run died in mid-line: the partial line is removed, since its record will be written again.
// The first to open a node file may not know of that death, but a kill cuts a write at the end of a page.
func mendLastLine(file *os.File, torn, shared bool) {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return
	}
	tail := make([]byte, 1)
	if _, err := file.ReadAt(tail, info.Size()-1); err != nil || tail[0] == '\n' {
		return
	}
	if !torn && (!shared || info.Size()%int64(os.Getpagesize()) != 0) {
		_, _ = file.WriteString("\n") // if this fails, the next write fails too and is reported
		return
	}
	const longestLine = 4 << 20
	tail = make([]byte, min(info.Size(), longestLine))
	start := info.Size() - int64(len(tail))
	if _, err := file.ReadAt(tail, start); err == nil {
		_ = file.Truncate(start + int64(bytes.LastIndexByte(tail, '\n')+1))
	}
}
