//go:build linux

package elfdeps

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var lddLine = regexp.MustCompile(`(?m)^\t(\S+) => (not found|\S+)`)

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// agreesWithLdd returns how many dependencies it compared.
func agreesWithLdd(t *testing.T, path, libraryPath string) int {
	t.Helper()
	ldd := exec.Command("ldd", path)
	ldd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+libraryPath)
	out, err := ldd.Output()
	if err != nil {
		return 0
	}
	d := (&Process{LibraryPath: libraryPath}).Diagnose(path, false)
	ours, theirs := map[string]string{}, map[string]string{}
	for name, found := range d.Dependencies {
		if !strings.HasPrefix(name, "ld-linux") {
			ours[name] = resolved(found)
		}
	}
	for _, match := range lddLine.FindAllStringSubmatch(string(out), -1) {
		if match[2] != "not found" {
			theirs[match[1]] = resolved(match[2])
		} else if !strings.Contains(d.Cause(), match[1]+": ") {
			t.Errorf("%s: ldd misses %s, and we say %q", path, match[1], d.Cause())
		}
	}
	if !maps.Equal(ours, theirs) || len(d.Problems) > 0 && !strings.Contains(string(out), "not found") {
		t.Errorf("%s: got %v, %q; ldd says:\n%s", path, ours, d.Problems, out)
	}
	return len(theirs)
}

func TestSystemLibrariesResolveAsLddHasThem(t *testing.T) {
	var paths []string
	for _, pattern := range []string{"/lib*.so.?", "/*/lib*.so*", "/*/*/*.so"} {
		found, _ := filepath.Glob(defaultFolders()[1] + pattern)
		for i := 0; i < len(found); i += len(found)/80 + 1 {
			paths = append(paths, found[i])
		}
	}
	compared := 0
	for _, path := range paths {
		compared += agreesWithLdd(t, path, "")
	}
	if compared < 100 {
		t.Errorf("only %d dependencies of %d libraries were compared", compared, len(paths))
	}
}

func TestSearchOrderIsTheLoaders(t *testing.T) {
	folder := t.TempDir()
	script := exec.Command("sh", "-ec", `
		make() { path=$1; shift; mkdir -p ${path%/*}; cc -shared -o $path -Wl,--no-as-needed,-rpath-link,a -La -xc /dev/null "$@"; }
		for place in a b c c/glibc-hwcaps/x86-64-v2; do make $place/libleaf.so; done
		make a/libmiddle.so -lleaf
		make top/librpath.so -lmiddle -Wl,--disable-new-dtags,-rpath,'$ORIGIN/../a'
		make top/librunpath.so -lmiddle -Wl,--enable-new-dtags,-rpath,'${ORIGIN}/../a'
		make top/libnodefaults.so -lm -Wl,-z,nodefaultlib
		mkdir foreign; cp a/libleaf.so foreign; printf '\025' | dd of=foreign/libleaf.so bs=1 seek=18 conv=notrunc status=none`)
	script.Dir = folder
	if out, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	compared := 0
	for _, name := range []string{"librpath.so", "librunpath.so", "libnodefaults.so"} {
		for _, libraryPath := range []string{"", folder + "/b", folder + "/foreign;" + folder + "/c/"} {
			compared += agreesWithLdd(t, folder+"/top/"+name, libraryPath)
		}
	}
	if compared < 15 {
		t.Errorf("only %d dependencies were compared", compared)
	}
}

func TestHealthyLibraryLacksNoSymbol(t *testing.T) {
	if d := new(Process).Diagnose("libm.so.6", true); len(d.Problems) > 0 || d.Path == "" || !slices.Contains(d.Searched, cachePath) {
		t.Errorf("%+v", d)
	}
}

func FuzzCache(f *testing.F) {
	f.Add([]byte("glibc-ld.so.cache1.1\x01\x00\x00\x00" + strings.Repeat("\x00", 48)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if paths := parseCache(data); len(paths) > len(data)/24 {
			t.Errorf("%d names from %d bytes", len(paths), len(data))
		}
	})
}

func TestWhatTheProcessHasLoadedServesALibrary(t *testing.T) {
	folder := t.TempDir()
	script := exec.Command("sh", "-ec", `
		echo 'int needed;' | cc -shared -o renamed.so -Wl,-soname,libbase.so.1 -xc -
		echo 'int global;' | cc -shared -o libglobal.so -xc -
		echo 'extern int needed, global, absent; int sum(void) { return needed + global + absent; }' | cc -shared -fPIC -o plugin.so -xc - -xnone renamed.so`)
	script.Dir = folder
	if out, err := script.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	p := &Process{Dir: folder, Loaded: func() []string { return []string{"libglobal.so", "renamed.so"} }}
	if d := p.Diagnose("./plugin.so", true); !strings.HasSuffix(d.Cause(), "needs symbol absent: no library defines it") {
		t.Error(d.Cause())
	}
}
