//go:build !linux

package sink

import "os"

// On these systems there is only flock.

func isRemote(*os.File) bool { return false }

func holderName() string { return "" }

func isDeadHolder(string) bool { return false }
