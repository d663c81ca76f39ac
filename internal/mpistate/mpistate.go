// Package mpistate is the words in which the drain says where a thread is in
// MPI, and in which hpclog why reads it. They are part of the stored formats.
package mpistate

import "time"

// The keys that a state record has besides those of its call.
const (
	StateKey  = "state"
	WaitedKey = "waited_ns"
	HangKey   = "hang" // it has lasted longer than HPCLOG_HANG
)

// The states.
const (
	Blocked = "blocked"
	Polling = "polling"
	Outside = "outside" // the call is the last one
	Resumed = "resumed" // the thread's last state record no longer holds
)

// What records have in place of a rank or a tag.
const (
	Any     = -1
	Nobody  = -2
	Unknown = -3
)

// Round leaves three digits or fewer.
func Round(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d.Abs()/unit >= 1000 && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit)
}
