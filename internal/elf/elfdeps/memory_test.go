package elfdeps

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestRanksShareADiagnosisUnlessItMayBeOutOfDate(t *testing.T) {
	var m Memory
	p, path := &Process{Executable: "/proc/self/exe"}, filepath.Join(t.TempDir(), "lib.so")
	before := time.Now()
	absent := m.Diagnose(p, path, false, before)
	m.Explain(p, path, "no such file")
	if err := os.WriteFile(path, []byte("not a library"), 0o600); err != nil || !absent.Absent {
		t.Fatalf("%+v: %v", absent, err)
	}
	if !m.Diagnose(p, path, false, before).Absent || !m.Explain(p, path, "no such file").Absent {
		t.Error("a rank that tried at the same time got a diagnosis of its own")
	}
	if m.Diagnose(p, path, false, time.Now()).Absent || m.Explain(p, path, "too short").Absent {
		t.Error("a later attempt got the earlier fault")
	}
	if other := (&Process{LibraryPath: "/other"}); m.Diagnose(other, path, false, before).Absent {
		t.Error("another program got this one's diagnosis")
	}
}
