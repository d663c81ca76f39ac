package elfdeps

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"
)

// outcome is the end of the search for one name.
type outcome struct {
	module   *module
	fault    string // why the first unusable file, or the one that ended the search, was rejected
	searched []string
}

func (o *outcome) cause() string { return cmp.Or(o.fault, "not found") }

// try reports whether the search is over.
func (o *outcome) try(path string) bool {
	m, err := read(path)
	f, isFault := errors.AsType[*fault](err)
	if o.module = m; isFault && (o.fault == "" || f.final) {
		o.fault = f.text
	}
	return m != nil || isFault && f.final
}

func (o *outcome) tryFolders(name string, folders []string) bool {
	for _, folder := range folders {
		if slices.Contains(o.searched, folder) {
			continue
		}
		o.searched = append(o.searched, folder)
		for _, variant := range variants {
			// Check existence first: an unreadable folder would otherwise be
			// reported under the variant's path.
			if path := filepath.Join(folder, "glibc-hwcaps", variant, name); exists(path) && o.try(path) {
				return true
			}
		}
		if o.try(folder + "/" + name) {
			return true
		}
	}
	return false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// search takes the loader's steps in its order, as ld.so(8) gives them.
func (w *walk) search(name string, needer *link) (o outcome) {
	if strings.Contains(name, "/") {
		o.try(w.absolute(expand(name, needer)))
		return o
	}
	var folders []string
	for l := needer; l != nil && needer.runpath == ""; l = l.parent {
		folders = append(folders, w.folders(l, l.rpath)...)
	}
	folders = slices.Concat(folders, w.folders(w.main, strings.ReplaceAll(w.LibraryPath, ";", ":")), w.folders(needer, needer.runpath))
	if o.tryFolders(name, folders) {
		return o
	}
	o.searched = append(o.searched, cachePath)
	for _, path := range systemCache()[name] {
		if needer.noDefaults && slices.Contains(defaultFolders(), filepath.Dir(path)) {
			continue
		}
		if o.try(path) {
			return o
		}
	}
	if !needer.noDefaults {
		o.tryFolders(name, defaultFolders())
	}
	return o
}

// folders reads a search path that belongs to owner. An empty entry is the working directory.
func (w *walk) folders(owner *link, list string) (folders []string) {
	if list == "" {
		return nil
	}
	for entry := range strings.SplitSeq(list, ":") {
		folders = append(folders, cmp.Or(strings.TrimRight(w.absolute(expand(entry, owner)), "/"), "/"))
	}
	return folders
}

// absolute does not clean the path, since ".." may follow a link.
func (p *Process) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return cmp.Or(p.Dir, ".") + "/" + strings.TrimPrefix(path, "./")
}

func expand(entry string, owner *link) string {
	if !strings.Contains(entry, "$") {
		return entry
	}
	origin := owner.path[:max(strings.LastIndexByte(owner.path, '/'), 0)]
	tokens := map[string]string{"ORIGIN": origin, "LIB": defaultFolders()[0][1:], "PLATFORM": platform}
	return os.Expand(entry, func(token string) string { return cmp.Or(tokens[token], "$"+token) })
}

var platform = cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH], runtime.GOARCH)

func defaultFolders() []string {
	if multiarch := "/lib/" + platform + "-linux-gnu"; exists(multiarch) {
		return []string{multiarch, "/usr" + multiarch, "/lib", "/usr/lib"}
	}
	return []string{"/lib64", "/usr/lib64"}
}

// variants lists the subfolders of glibc-hwcaps that this processor supports, best first.
var variants = func() []string {
	all := []string{"x86-64-v4", "x86-64-v3", "x86-64-v2"}
	if at := slices.Index([]bool{cpu.X86.HasAVX512VL, cpu.X86.HasAVX2, cpu.X86.HasSSE42}, true); at >= 0 {
		return all[at:]
	}
	return nil
}()
