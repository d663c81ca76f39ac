//go:build !linux

package sys

// ThreadID is 0 where the kernel's id is not at hand.
func ThreadID() int32 { return 0 }
