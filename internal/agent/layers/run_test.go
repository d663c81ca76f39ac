//go:build linux

package layers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/elf/elfdeps"
	"github.com/hpclog/hpclog/internal/settings"
)

func prepared(t *testing.T, installation string, environ ...string) (r *Run, changed, said []string) {
	r = &Run{Environ: environ, Command: []string{"sh"}, Program: "/bin/sh", Dir: t.TempDir(), Installation: installation, Loads: new(elfdeps.Memory)}
	r.Say = func(text string) { said = append(said, text) }
	_, changed = r.Prepare()
	return r, changed, said
}

func installed(t *testing.T, libraries ...string) (bin string) {
	root := t.TempDir()
	_ = os.Mkdir(root+"/lib", 0o700)
	for _, name := range libraries {
		if err := os.WriteFile(filepath.Join(root, "lib", "libhpclog-"+name+".so"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root + "/bin"
}

func TestUsersPreloadStaysAndASecondRunAddsNothing(t *testing.T) {
	bin := installed(t, "preload", "mpi-mpich", "opencl")
	r, _, said := prepared(t, bin, "LD_PRELOAD=libtheirs.so", "HPCLOG_HANG=5m")
	preload := strings.ReplaceAll(r.get("LD_PRELOAD"), r.folder()+"/", "")
	if preload != "libhpclog-preload.so:libhpclog-mpi-mpich.so:libtheirs.so" || r.get(settings.OutputVar) != settings.DefaultOutput || len(said) > 0 {
		t.Errorf("%q, and it said %q", r.Environ, said)
	}
	if _, changed, _ := prepared(t, bin, r.Environ...); len(changed) > 0 {
		t.Error(changed)
	}
}

func TestMissingLayerIsToldOnlyIfItWasAskedFor(t *testing.T) {
	for trace, want := range map[string]bool{"all": false, "opencl": true} {
		_, _, said := prepared(t, installed(t, "preload"), "HPCLOG_TRACE="+trace)
		if slices.ContainsFunc(said, func(text string) bool { return strings.HasPrefix(text, "OpenCL is not logged") }) != want {
			t.Errorf("%s: %q", trace, said)
		}
	}
}
