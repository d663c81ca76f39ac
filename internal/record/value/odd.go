package value

// Oddness says in which ways some reals are not finite. The worse is the larger.
type Oddness uint8

// Finite numbers have neither.
const (
	Infinite Oddness = 1 << iota
	NaN
)

// Oddness is 0 for all but reals.
func (k Kind) Oddness(bits uint64) Oddness {
	switch {
	case k == Float && bits>>52&0x7ff == 0x7ff:
		return Infinite << min(bits<<12, 1)
	case k == Float32 && bits>>23&0xff == 0xff:
		return Infinite << min(bits<<41, 1)
	}
	return 0
}

// Oddness takes the kinds of all values.
func (l List) Oddness(kinds []Kind) (found Oddness) {
	for _, kind := range kinds {
		if kind.IsText() {
			l.Text()
		} else {
			found |= kind.Oddness(l.Number())
		}
	}
	return found
}
