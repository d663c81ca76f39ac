package main

import (
	"bytes"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
)

// sharedFiles are the files in internal whose exported constants and structs C gets.
var sharedFiles = []string{
	"record/value/layout.go", "record/layout.go", "record/kind.go", "record/keys.go",
	"sys/layout.go", "settings/layout.go", "journal/layout.go",
}

// typePrefixes keep the constants of these types apart, since C has one namespace.
var typePrefixes = map[string]string{"value.Kind": "KIND_", "record.Level": "LEVEL_", "record.Kind": "RECORD_"}

func writeDeclarations(out *bytes.Buffer) error {
	positions := token.NewFileSet()
	packages := importer.ForCompiler(positions, "gc", openCompiled)
	for _, file := range sharedFiles {
		pkg, err := packages.Import("github.com/hpclog/hpclog/internal/" + path.Dir(file))
		if err != nil {
			return err
		}
		var objects []types.Object
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() && strings.HasSuffix(positions.Position(object.Pos()).Filename, file) {
				objects = append(objects, object)
			}
		}
		slices.SortStableFunc(objects, func(a, b types.Object) int { return int(a.Pos() - b.Pos()) })
		fmt.Fprintf(out, "\n/* internal/%s */\n", file)
		for _, object := range objects {
			if constant, ok := object.(*types.Const); ok {
				writeConstant(out, constant)
			} else if fields, ok := object.Type().Underlying().(*types.Struct); ok {
				writeStruct(out, snakeCase(object.Name()), fields)
			}
		}
	}
	return nil
}

func openCompiled(importPath string) (io.ReadCloser, error) {
	list := exec.Command("go", "list", "-trimpath", "-export", "-f", "{{.Export}}", importPath)
	list.Stderr = os.Stderr
	file, err := list.Output()
	if err != nil {
		return nil, err
	}
	return os.Open(strings.TrimSpace(string(file)))
}

func writeConstant(out *bytes.Buffer, constant *types.Const) {
	name := strings.ToUpper(snakeCase(constant.Name()))
	if prefix := typePrefixes[path.Base(constant.Type().String())]; prefix != "" {
		name = prefix + strings.TrimPrefix(name, "KIND_")
	}
	fmt.Fprintf(out, "#define J_%s %s\n", name, constant.Val().ExactString())
}

func writeStruct(out *bytes.Buffer, name string, fields *types.Struct) {
	fmt.Fprintf(out, "\nstruct j_%s {\n", name)
	for i := range fields.NumFields() {
		field := snakeCase(fields.Field(i).Name())
		if field == "_" {
			field = fmt.Sprintf("padding%d", i)
		}
		fmt.Fprintf(out, "    %s;\n", declarator(fields.Field(i).Type(), field))
	}
	size := types.SizesFor("gc", "amd64").Sizeof(fields)
	fmt.Fprintf(out, "};\n_Static_assert(sizeof(struct j_%s) == %d, \"differs from Go\");\n", name, size)
}

func declarator(t types.Type, name string) string {
	switch t := t.(type) {
	case *types.Array:
		return declarator(t.Elem(), fmt.Sprintf("%s[%d]", name, t.Len()))
	case *types.Named:
		return fmt.Sprintf("struct j_%s %s", snakeCase(t.Obj().Name()), name)
	default:
		return fmt.Sprintf("%s_t %s", t, name)
	}
}

// wordBreak matches the start of a word, as in SiteShift and MPIChannel.
var wordBreak = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)

func snakeCase(name string) string {
	return strings.ToLower(wordBreak.ReplaceAllString(strings.ReplaceAll(name, "KiB", "Kib"), "${1}${3}_${2}${4}"))
}
