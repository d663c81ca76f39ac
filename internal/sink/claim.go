package sink

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// claim opens and locks the output's file. If another writer holds it, claim takes a longer name: two writers
// would mix their binary streams, and rotate the file under each other. So it does for a name that is not safe to use.
func claim(spec *settings.Output, options Options) (*lockedFile, error) {
	suffix := suffixOf(spec, options.Origin)
	own := settings.WithSuffix(spec.Path, suffix)
	names := []string{spec.Path, own}
	if exists(own) && (options.Continued || spec.Shared) {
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
		// Another user could read a node's records, or undo what narrows the file.
		if sys.PlantedLink(name) != "" || (spec.Shared || options.Access.HidesText()) && isAnotherUsers(name) {
			continue
		}
		access := options.Access
		if name != spec.Path {
			access = access.And(accessTo(spec.Path))
		}
		file, err := sys.OpenUnlessPlanted(name, os.O_RDWR|os.O_APPEND|os.O_CREATE, access.Mode())
		if err != nil {
			return nil, err
		}
		locked := tryLock(file)
		for ; locked == nil && time.Now().Before(patientUntil); locked = tryLock(file) {
			time.Sleep(time.Millisecond)
		}
		if locked == nil {
			_ = file.Close()
			continue
		}
		if err := access.Narrow(file); err != nil {
			return nil, errors.Join(err, locked.release())
		}
		return locked, nil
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
	_, err := os.Lstat(path)
	return err == nil
}

func isAnotherUsers(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	user, _ := sys.Owner(info)
	return user != os.Geteuid()
}

// accessTo allows everybody if there is no such file.
func accessTo(path string) sys.Access {
	if info, err := os.Stat(path); err == nil && sys.PlantedLink(path) == "" {
		return sys.AccessTo(info)
	}
	return sys.Access{}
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
