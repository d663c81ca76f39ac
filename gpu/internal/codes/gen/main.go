// Command gen writes the C tables of the GPU layers.
//
// usage: gen REPOSITORY
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hpclog/hpclog/gpu/internal/codes"
)

func cases(names map[int32]string) (text string) {
	for _, code := range slices.Sorted(maps.Keys(names)) {
		text += fmt.Sprintf("case %d: return %q;\n", code, names[code])
	}
	return text
}

func main() {
	for name, text := range map[string]string{
		"cgoexport/opencl_codes.inc":       cases(codes.OpenCL),
		"gpu/opencl/layer/wrappers.inc":    wrappers(),
		"gpu/cuda/layer/runtime_codes.inc": cases(codes.CUDARuntime),
		"gpu/cuda/layer/driver_codes.inc":  cases(codes.CUDADriver),
	} {
		path := filepath.Join(os.Args[1], name)
		err := os.MkdirAll(filepath.Dir(path), 0o777)
		if err == nil {
			err = os.WriteFile(path, []byte("/* Code generated from gpu/internal/codes. DO NOT EDIT. */\n"+text), 0o666)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
