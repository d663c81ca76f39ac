//go:build !(linux && (amd64 || arm64))

package stacks

import (
	"time"

	"github.com/hpclog/hpclog/internal/elf/symbols"
	"github.com/hpclog/hpclog/internal/record"
)

// Take needs Linux on amd64 or arm64.
func Take(string, *symbols.Cache, time.Time) []record.Stack { return nil }

// WaitOf needs the same.
func WaitOf(string) Wait { return Wait{} }
