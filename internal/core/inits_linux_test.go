package core

import (
	"os/exec"
	"strings"
	"testing"
)

func TestCopyInitialisesAllThatADrainNeeds(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	if err != nil || len(out) == 0 {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(string(out)) {
		if !isNeededByDrain(path + ".init") {
			t.Errorf("drainNeeds lacks %s", path)
		}
	}
}

// Without them, programs would write each record as it comes.
func TestThisGoShowsItsInits(t *testing.T) {
	if _, err := foreignInits(); err != nil {
		t.Error(err)
	}
}
