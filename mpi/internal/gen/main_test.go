package main

import (
	"bytes"
	"os"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	t.Chdir("../../layer")
	folder := t.TempDir() + "/"
	os.Args = []string{"gen", folder + "wrappers.inc"}
	main()
	for _, name := range []string{"wrappers.inc"} {
		stored, err := os.ReadFile(name)
		if made, _ := os.ReadFile(folder + name); err != nil || !bytes.Equal(made, stored) {
			t.Errorf("%s is stale: run go generate ./... (%v)", name, err)
		}
	}
}
