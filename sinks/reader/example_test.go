package reader_test

import (
	"fmt"
	"strings"

	"github.com/hpclog/hpclog/sinks/reader"
)

func ExampleDecode() {
	const output = `the program's own line
[solver][2026-12-25T16:32:21.123456Z][r2 t37734][info] [ stencil.c:52 ] step done	step=7
`
	for r, err := range reader.Decode(strings.NewReader(output)) {
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println(r.Rank, r.Message, r.Fields[0].Key, r.Fields[0].Integer)
	}
	// Output:
	// 2 step done step 7
	// not all was read: passed over 1 line that is no record (first in stdin)
}
