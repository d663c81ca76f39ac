//go:build linux

package install

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// testdata/released_names.txt has the names that users of a release may have in their code
// and scripts. A later release may add names, and must keep all of these.

var release = flag.String("release", "", "a built checkout of a release, whose names TestReleasedNamesRemain adds to its list")

func TestReleasedNamesRemain(t *testing.T) {
	j, list := NewJob(t), Data("released_names.txt")
	text, err := os.ReadFile(list)
	j.Must(err)
	released := strings.Split(strings.TrimSpace(string(text)), "\n")
	if *release != "" {
		released = slices.Compact(slices.Sorted(slices.Values(append(released, publicNames(j, *release)...))))
		j.Must(os.WriteFile(list, []byte(strings.TrimSpace(strings.Join(released, "\n"))+"\n"), 0o666))
	}
	now := publicNames(j, Repository)
	for _, name := range released {
		if !slices.Contains(now, name) {
			t.Errorf("gone or changed: %s", name)
		}
	}
}

func publicNames(j *Job, checkout string) []string {
	names := goNames(j, checkout)
	add := func(label, pattern, script string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(j.Shell(script, checkout+"/build").Quiet().Stdout, -1) {
			names = append(names, label+" "+match[1])
		}
	}
	// The header has what serves its macros at its end.
	add("function", `(?m)^HPCLOG_API_ .*?(\w+)\(`, `sed '/The rest serves the macros/q' "$1"/include/hpclog.h`)
	add("macro", `(?m)^#\s*define (HPCLOG\w*[A-Z0-9])\b`, `cat "$1"/include/*`)
	add("fortran", `(?im)^\s*(?:\w+ )*(?:subroutine|function|interface) (hpclog\w*)`, `cat "$1"/include/hpclog.f90`)
	for command := range strings.FieldsSeq("run cat why report doctor ps stacks set dump recover") {
		add("flag "+command, `(?m)^ +((?:-\w, )?--[\w-]+)`, `"$1"/bin/hpclog `+command+` --help`)
	}
	add("variable", `Var += "([A-Z]\w+)"`, `grep -rh --include=*.go 'Var *= "' "$1"/../internal`)
	return names
}

// goNames reads the source, and so sees the files of every build tag.
func goNames(j *Job, checkout string) (names []string) {
	for _, folder := range []string{"log", "sinks", "channels", "gpu", "mpi"} {
		j.Must(filepath.WalkDir(filepath.Join(checkout, folder), func(path string, _ fs.DirEntry, err error) error {
			name := strings.TrimPrefix(path, checkout+"/")
			if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/internal/") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err == nil && ast.FileExports(file) {
				for _, declaration := range describe(file) {
					names = append(names, "go "+filepath.Dir(name)+" "+declaration)
				}
			}
			return err
		}))
	}
	return names
}

// describe gives each field of a struct a line, since a struct may gain fields. An interface may not gain methods.
func describe(file *ast.File) (lines []string) {
	ast.Inspect(file, func(node ast.Node) bool {
		if function, ok := node.(*ast.FuncType); ok {
			dropNames(function.Params)
			dropNames(function.Results)
		}
		return true
	})
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			var receiver string
			if node.Recv != nil {
				receiver = types.ExprString(node.Recv.List[0].Type)
			}
			if receiver == "" || ast.IsExported(strings.TrimPrefix(receiver, "*")) {
				lines = append(lines, strings.TrimPrefix(fmt.Sprintf("%s.%s %s", receiver, node.Name, types.ExprString(node.Type)), "."))
			}
		case *ast.ValueSpec:
			for _, name := range node.Names {
				lines = append(lines, name.Name)
			}
		case *ast.TypeSpec:
			fields, isStruct := node.Type.(*ast.StructType)
			if !isStruct {
				lines = append(lines, "type "+node.Name.Name+" "+types.ExprString(node.Type))
				break
			}
			lines = append(lines, "type "+node.Name.Name+" struct")
			for _, field := range fields.Fields.List {
				for _, name := range field.Names {
					lines = append(lines, fmt.Sprintf("%s.%s %s", node.Name, name, types.ExprString(field.Type)))
				}
			}
		default:
			return true
		}
		return false
	})
	return lines
}

// dropNames leaves the types of parameters, which is all that a caller depends on.
func dropNames(parameters *ast.FieldList) {
	if parameters == nil {
		return
	}
	var list []*ast.Field
	for _, field := range parameters.List {
		list = append(list, slices.Repeat([]*ast.Field{{Type: field.Type}}, max(len(field.Names), 1))...)
	}
	parameters.List = list
}
