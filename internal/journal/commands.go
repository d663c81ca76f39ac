//go:build linux

package journal

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/settings"
)

// Command is a request from another process to the drain.
type Command struct {
	Trace, Record *string // replace the rules, if not nil
	Dump          bool
	// Inquire adds the threads' stacks to a Dump. Stacks leaves them in the journal, and logs nothing.
	Inquire, Stacks bool

	// A Go program that the agent drains sends Start at log.Start, and at log.Close the channels that it has named.
	Start    *settings.Origin
	Close    bool
	Channels []string
}

// Post leaves a command, and returns the name of its file.
func (j *Journal) Post(command Command) (name string, err error) {
	name = fmt.Sprintf("%s%d.%s", commandPrefix, time.Now().UnixNano(), rand.Text())
	if err = put(j, name, &command); err == nil {
		atomic.AddUint32(&j.Control.Commands, 1)
		Signal(&j.Control.Doorbell)
	}
	return name, err
}

// Send leaves a command and waits until the drain has carried it out.
func (j *Journal) Send(command Command, patience time.Duration) error {
	name, err := j.Post(command)
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if _, err := j.root.Stat(name); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	return fmt.Errorf("its drain did not answer within %v; the request stays queued", patience)
}

// Commands yields the waiting commands, oldest first, and removes each after its turn.
func (j *Journal) Commands(yield func(Command) bool) {
	for _, name := range j.names() {
		if !strings.HasPrefix(name, commandPrefix) {
			continue
		}
		var command Command
		data, err := j.root.ReadFile(name)
		more := err != nil || json.Unmarshal(data, &command) != nil || yield(command)
		_ = j.root.Remove(name)
		if !more {
			return
		}
	}
}

// TakeSettings gives apply each waiting call of hpclog_configure, oldest first.
// cgoexport/configure.c writes the files, and takes an emptied one for a refusal.
func (j *Journal) TakeSettings(apply func(variable, value, dir string) (valid bool)) {
	for _, name := range j.names() {
		if !strings.HasPrefix(name, SettingPrefix) {
			continue
		}
		data, _ := j.root.ReadFile(name)
		if parts := strings.Split(string(data), "\x00"); len(parts) != 3 || !apply(parts[0], parts[2], parts[1]) {
			_ = j.root.WriteFile(name, nil, 0o600)
		}
		_ = j.root.Remove(name)
	}
}
