//go:build linux && slow

package commands

import (
	"fmt"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestStacksOfEveryPython(t *testing.T) {
	for minor := 8; minor <= 14; minor++ {
		t.Run(fmt.Sprint("3.", minor), func(t *testing.T) {
			checkPythonStacks(NewJob(t), Conda(t, fmt.Sprint("python3.", minor), fmt.Sprint("python=3.", minor))+"/bin/python")
		})
	}
}
