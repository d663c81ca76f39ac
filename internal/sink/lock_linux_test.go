package sink

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/settings"
)

func TestOnlyADeadHolderOnThisNodeLosesItsLock(t *testing.T) {
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	process := strconv.Itoa(ended.Process.Pid) + " 1"
	for holder, want := range map[string]bool{holderName(): false, hereName() + process: true, "elsewhere pid:[1] " + process: false, "": false} {
		if isDeadHolder(holder) != want {
			t.Errorf("%q: want %v", holder, want)
		}
	}
}

func TestRemoteFileIsNotLookedAtForEachWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.log")
	w, err := Open(&settings.Output{Path: path}, Options{Origin: settings.OwnOrigin(), Files: new(Files)})
	if err != nil || os.Remove(path) != nil {
		t.Fatal(err)
	}
	defer w.Close()
	f := w.(*member).file
	f.locked.remote, f.looked = true, time.Now().Add(time.Minute)
	if f.displaced() {
		t.Error("it has looked at once")
	}
	f.looked = time.Now().Add(-remoteLookEvery)
	if !f.displaced() {
		t.Error("it never looks")
	}
}
