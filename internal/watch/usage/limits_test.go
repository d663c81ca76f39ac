//go:build linux

package usage

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

func TestProcessThatEndsBeforeTheFirstLookHasItsWaitersLimits(t *testing.T) {
	gone := exec.Command("true")
	if err := gone.Run(); err != nil {
		t.Fatal(err)
	}
	origin := &settings.Origin{PID: gone.Process.Pid, Wrapper: strconv.Itoa(os.Getpid())}
	// The news may be older than the process's end.
	for _, proc := range []string{"", sys.ProcPath(gone.Process.Pid)} {
		var l limits
		l.read(&drain.News{Subject: drain.Subject{Proc: proc, Origin: origin}})
		if !strings.Contains(l.String(), "open_files=") {
			t.Errorf("with the folder %q: %s", proc, l.String())
		}
	}
}
