//go:build linux

package unified_test

import (
	"fmt"

	"github.com/hpclog/hpclog/channels/unified"
)

func ExampleOpen() {
	var cos func(float64) float64
	library, err := unified.Open("libm.so.6")
	if err == nil {
		err = unified.Bind(library, "cos", &cos)
	}
	if err != nil {
		panic(err) // it says what is missing, and where it was looked for
	}
	fmt.Println(cos(0))
	// Output: 1
}
