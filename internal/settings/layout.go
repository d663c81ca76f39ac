package settings

// The limits that shared memory puts on settings. The C library gets them
// through cgoexport/journal_layout.h.
const (
	MaxRules      = 128
	RuleNameBytes = 127
	MinRingBytes  = 4 << 10
)
