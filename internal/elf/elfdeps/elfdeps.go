// Package elfdeps says why a shared library does not load. It follows the
// rules of the GNU dynamic loader on the files alone, and unlike the loader
// goes on after the first fault.
package elfdeps

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Process is what the loader knows besides the library's name.
type Process struct {
	Executable string
	// Caller is the module that calls dlopen, if that is not the executable.
	Caller string
	// LibraryPath is LD_LIBRARY_PATH, and Dir the working directory.
	LibraryPath, Dir string
	// Loaded, if set, returns the paths of the modules that are loaded already.
	Loaded func() []string
}

// Diagnosis is what the files say of one library.
type Diagnosis struct {
	// Path is empty if no usable file was found. Absent is set if there was not
	// even an unusable one.
	Path   string
	Absent bool
	// Searched lists where the library itself was looked for.
	Searched []string
	// Dependencies maps the name of each direct or indirect dependency to its path.
	Dependencies map[string]string
	Problems     []string
}

// Cause joins the problems.
func (d *Diagnosis) Cause() string { return strings.Join(d.Problems, "; ") }

// link is a module together with the chain of dependencies that led to it.
type link struct {
	*module
	name   string // the name that the parent asked for
	parent *link
	// root is set on the library being diagnosed, where the chains in messages begin.
	root bool
}

// needs describes the chain from the root, as in "a needs b, which needs what".
func (l *link) needs(what string) string {
	if l.root {
		return filepath.Base(l.name) + " needs " + what
	}
	return l.parent.needs(l.name) + ", which needs " + what
}

type walk struct {
	*Process
	Diagnosis
	main   *link
	links  []*link
	byName map[string]*module
	// loaded lists the modules that the process has loaded, and unread those of them not yet parsed.
	loaded, unread []string
}

// Diagnose examines name as dlopen would. If symbols is set it also looks for
// undefined symbols, which fail a load only if it binds them at once.
func (p *Process) Diagnose(name string, symbols bool) Diagnosis {
	w := &walk{Process: p, byName: map[string]*module{}, Diagnosis: Diagnosis{Dependencies: map[string]string{}}}
	w.main = &link{module: readOrEmpty(p.Executable)}
	caller := w.main
	if p.Caller != "" {
		caller = &link{module: readOrEmpty(w.absolute(p.Caller)), parent: w.main}
	}
	found := w.search(name, caller)
	if w.Searched, w.Absent = found.searched, found.module == nil && found.fault == ""; found.module == nil {
		w.Problems = append(w.Problems, name+": "+found.cause())
		return w.Diagnosis
	}
	w.Path = found.module.path
	if p.Loaded != nil {
		w.loaded = p.Loaded()
		w.unread = slices.Clone(w.loaded)
	}
	w.add(&link{module: found.module, name: name, parent: caller, root: true})
	for i := 0; i < len(w.links); i++ { // breadth first, as the loader goes
		w.followNeeds(w.links[i])
	}
	for _, l := range w.links {
		w.checkVersions(l)
	}
	if symbols && len(w.Problems) == 0 {
		w.checkSymbols()
	}
	return w.Diagnosis
}

// known returns the module that the process or this load already has under name, or nil. A process
// can have hundreds, so it first parses the one with that file name, which is usually right.
func (w *walk) known(name string) *module {
	if i := slices.IndexFunc(w.unread, func(path string) bool { return filepath.Base(path) == name }); i >= 0 {
		w.readLoaded(i)
	}
	for w.byName[name] == nil && len(w.unread) > 0 {
		w.readLoaded(0)
	}
	return w.byName[name]
}

func (w *walk) readLoaded(i int) {
	if m, err := read(w.absolute(w.unread[i])); err == nil && w.byName[m.soname] == nil {
		w.byName[m.soname] = m
	}
	w.unread = slices.Delete(w.unread, i, i+1)
}

func (w *walk) add(l *link) {
	w.links, w.byName[l.name] = append(w.links, l), l.module
	if w.byName[l.soname] == nil {
		w.byName[l.soname] = l.module
	}
}

func (w *walk) followNeeds(l *link) {
	for _, name := range l.needed {
		if known := w.known(name); known != nil {
			w.Dependencies[name] = known.path
		} else if found := w.search(name, l); found.module != nil {
			w.Dependencies[name] = found.module.path
			w.add(&link{module: found.module, name: name, parent: l})
		} else {
			w.Problems = append(w.Problems, l.needs(name)+": "+found.cause()+w.hint(name, l, found))
		}
	}
}

// hint points out a common mistake: the missing file is next to a library in
// the chain, or on its RUNPATH, but the loader does not look there.
func (w *walk) hint(name string, needer *link, found outcome) string {
	for l := needer; found.fault == "" && l != w.main && l != nil; l = l.parent {
		for _, folder := range append([]string{filepath.Dir(l.path)}, w.folders(l, l.runpath)...) {
			if _, err := read(filepath.Join(folder, name)); err == nil {
				return fmt.Sprintf(" (it is in %s: add that to LD_LIBRARY_PATH, or to the RUNPATH of %s)", folder, filepath.Base(needer.name))
			}
		}
	}
	return ""
}

func (w *walk) checkVersions(l *link) {
	for _, need := range l.versionNeeds {
		provider := w.known(need.library)
		if provider != nil && len(provider.versions) > 0 && !slices.Contains(provider.versions, need.version) {
			w.Problems = append(w.Problems, fmt.Sprintf("%s: %s does not have it", l.needs("version "+need.version+" of "+need.library), provider.path))
		}
	}
}

// maxSymbols is how many undefined symbols of one module are named.
const maxSymbols = 5

func (w *walk) checkSymbols() {
	missing := missingSymbols{}
	undefined := make([][]symbol, len(w.links))
	var paths []string
	for i, l := range w.links {
		undefined[i], paths = missing.add(l.path), append(paths, l.path)
	}
	// Search the likeliest providers first, so that a library without faults needs only a few files read.
	paths = slices.Concat(paths, slices.Sorted(maps.Values(w.Dependencies)), []string{w.main.path}, w.loaded)
	for i := 0; i < len(paths) && len(missing) > 0; i++ {
		if slices.Index(paths, paths[i]) == i {
			missing.resolve(w.absolute(paths[i]))
		}
	}
	for i, l := range w.links {
		var names []string
		for _, s := range undefined[i] {
			if slices.Contains(missing[s.name], s.version) {
				names = append(names, s.String())
			}
		}
		if len(names) > maxSymbols {
			names = append(names[:maxSymbols], fmt.Sprintf("%d more", len(names)-maxSymbols))
		}
		if len(names) > 0 {
			w.Problems = append(w.Problems, l.needs("symbol "+strings.Join(names, " and "))+": no library defines it")
		}
	}
}

// Explain is Diagnose for a load that failed with the loader's text. If the
// files show no fault, that text is the problem.
func (p *Process) Explain(name, text string) Diagnosis {
	d := p.Diagnose(name, strings.Contains(text, "undefined symbol"))
	if len(d.Problems) == 0 {
		d.Problems = []string{text}
	}
	return d
}
