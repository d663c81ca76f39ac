//go:build linux && !amd64 && !arm64

package sys

const counterSource = ""

// Counter is never chosen on this architecture.
func Counter() uint64 { return uint64(Monotonic()) }
