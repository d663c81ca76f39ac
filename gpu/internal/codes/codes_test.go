package codes

import (
	"strings"
	"testing"
)

func TestEachCodeHasItsOwnNameAndSuccessHasNone(t *testing.T) {
	for prefix, names := range map[string]map[int32]string{"CL_": OpenCL, "cudaError": CUDARuntime, "CUDA_ERROR_": CUDADriver} {
		seen := map[string]bool{}
		for code := range names {
			name := Name(names, code)
			if seen[name] || !strings.HasPrefix(name, prefix) {
				t.Errorf("%d is named %s", code, name)
			}
			seen[name] = true
		}
		if got := Name(names, 0); got != "code 0" {
			t.Errorf("0 is named %s", got)
		}
	}
}
