package main

import (
	"bytes"
	"os"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	t.Chdir("../../../..")
	folder := t.TempDir() + "/"
	os.Args = []string{"gen", folder}
	main()
	for _, name := range []string{"cgoexport/opencl_codes.inc", "gpu/opencl/layer/wrappers.inc", "gpu/cuda/layer/runtime_codes.inc", "gpu/cuda/layer/driver_codes.inc"} {
		stored, err := os.ReadFile(name)
		if made, _ := os.ReadFile(folder + name); err != nil || !bytes.Equal(made, stored) {
			t.Errorf("%s is stale: run go generate ./... (%v)", name, err)
		}
	}
}
