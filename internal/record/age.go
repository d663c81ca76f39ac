package record

import "time"

// RoundAge rounds d to three significant digits, but never coarser than a
// second, for messages that say how long a call has waited.
func RoundAge(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d.Abs()/unit >= 1000 && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit)
}
