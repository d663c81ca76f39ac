// Command gen writes the journal's layout as a C header.
package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: gen LAYOUT.go HEADER.h")
	}
	objects, err := declarations(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(os.Args[2], header(objects), 0o666); err != nil {
		log.Fatal(err)
	}
}

// declarations returns what the file declares, in source order.
func declarations(path string) ([]types.Object, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, 0)
	if err != nil {
		return nil, err
	}
	pkg, err := new(types.Config).Check("layout", files, []*ast.File{file}, nil)
	if err != nil {
		return nil, err
	}
	var objects []types.Object
	for _, name := range pkg.Scope().Names() {
		objects = append(objects, pkg.Scope().Lookup(name))
	}
	slices.SortFunc(objects, func(a, b types.Object) int { return int(a.Pos() - b.Pos()) })
	return objects, nil
}

func header(objects []types.Object) []byte {
	out := bytes.NewBufferString("/* Code generated from internal/layout/layout.go. DO NOT EDIT. */\n" +
		"#ifndef HPCLOG_JOURNAL_LAYOUT_H\n#define HPCLOG_JOURNAL_LAYOUT_H\n\n#include <stdint.h>\n\n")
	for _, object := range objects {
		name := snakeCase(object.Name())
		if constant, ok := object.(*types.Const); ok {
			fmt.Fprintf(out, "#define J_%s %s\n", strings.ToUpper(name), constant.Val())
			continue
		}
		fields := object.Type().Underlying().(*types.Struct)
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
	out.WriteString("\n#endif\n")
	return out.Bytes()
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

var wordBreak = regexp.MustCompile(`([a-z])([A-Z])`)

func snakeCase(name string) string {
	return strings.ToLower(wordBreak.ReplaceAllString(strings.ReplaceAll(name, "KiB", "Kib"), "${1}_${2}"))
}
