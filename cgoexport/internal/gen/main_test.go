package main

import (
	"bytes"
	"os"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	t.Chdir("../../..")
	folder := t.TempDir() + "/"
	_, _ = os.Mkdir(folder+"cgoexport", 0o700), os.MkdirAll(folder+"internal/journal/device", 0o700)
	_ = os.CopyFS(folder+"gpu/internal/protocol", os.DirFS("gpu/internal/protocol"))
	os.Args = []string{"gen", folder}
	main()
	for _, name := range []string{"cgoexport/journal_layout.h", "internal/journal/device/layout.go"} {
		stored, err := os.ReadFile(name)
		if made, _ := os.ReadFile(folder + name); err != nil || !bytes.Equal(made, stored) {
			t.Errorf("%s is stale: run go generate ./... (%v)", name, err)
		}
	}
}
