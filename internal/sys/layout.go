package sys

// The C library gets this file's constants and structs through cgoexport/journal_layout.h.

// The clocks that ticks can come from.
const (
	ClockMonotonic = iota
	ClockCounter   // the processor's cycle counter
)

// Anchor ties a tick to the wall clock.
type Anchor struct {
	Tick      uint64
	Wall      int64
	Monotonic int64
}
