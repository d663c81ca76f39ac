//go:build linux

package unified_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hpclog/hpclog/channels/unified"
)

func TestConcurrentFailuresEachCarryTheirOwnText(t *testing.T) {
	var loads sync.WaitGroup
	var wrong atomic.Int64
	workers := 1000
	if testing.Short() {
		workers = 30
	}
	for worker := range workers {
		loads.Go(func() {
			for i := range 100 {
				name := fmt.Sprintf("/absent/lib%d-%d.so", worker, i)
				_, err := unified.Open(name)
				if failure, ok := errors.AsType[*unified.LoadError](err); !ok || !strings.HasPrefix(failure.LoaderText, name+": ") {
					wrong.Add(1)
				}
			}
		})
	}
	if loads.Wait(); wrong.Load() > 0 {
		t.Errorf("%d of %d errors have another's text, or none", wrong.Load(), 100*workers)
	}
}

func TestRealCauseComesBeforeAbsentBackends(t *testing.T) {
	idle := unified.Backend{Name: "idle", File: "libm.so.6", CountDevices: func(*unified.Library) (int, error) { return 0, errors.New("driver too old") }}
	_, err := unified.Load([]string{"/absent"}, unified.Backend{Name: "first", File: "libabsent.so"}, idle)
	if err == nil || !strings.HasPrefix(err.Error(), "cannot load libm.so.6: /") || !strings.Contains(err.Error(), "has no devices: driver too old\n") ||
		!strings.Contains(err.Error(), "\ncannot load libabsent.so: not found\n\tlooked in: /absent, ") {
		t.Errorf("got %v", err)
	}
}

func ExampleOpen() {
	library, err := unified.Open("libm.so.6")
	if err != nil {
		panic(err)
	}
	defer library.Close()
	var cos func(float64) float64
	fmt.Println(unified.Bind(library, "cos", &cos), cos(0))
	fmt.Println(unified.Bind(library, "coz", &cos) != nil)
	// Output:
	// <nil> 1
	// true
}
