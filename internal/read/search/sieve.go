package search

// sieve finds in one pass the places where one of many texts may be, and unusual bytes. It looks
// each byte up by its lower half in tables of 16, which a vector unit does for 32 bytes at once.
type sieve struct {
	// Each text has one of 8 bits, which its fingerprint sets here: four bytes of it in a row.
	prints [printBytes][16]byte
	// Control characters and bytes beyond ASCII are unusual, and others are not. For the bytes in this table it is the other way round.
	exceptions [16]byte
}

const printBytes = 4

func newSieve(exceptions string) (s sieve) {
	for half := range s.exceptions {
		s.exceptions[half] = byte(half) ^ 1 // no byte with that half
	}
	for _, c := range []byte(exceptions) {
		s.exceptions[c&15] = c
	}
	return s
}

func (s *sieve) add(text string, bit byte) {
	for i := range s.prints {
		for half := range byte(16) {
			if i >= len(text) || text[i]&15 == half { // which is the same in upper and lower case
				s.prints[i][half] |= bit
			}
		}
	}
}

func (s *sieve) isUnusual(c byte) bool { return int8(c) < ' ' != (s.exceptions[c&15] == c) }

// bitsAt returns those of the texts that may be there.
func (s *sieve) bitsAt(data []byte, at int) byte {
	bits := byte(0xff)
	for i := 0; i < printBytes && at+i < len(data) && bits != 0; i++ {
		bits &= s.prints[i][data[at+i]&15]
	}
	return bits
}

// next returns the first such place from at on, or len(data). It may pass a fingerprint that has a byte beyond ASCII, but stops there or sooner.
func (s *sieve) next(data []byte, at int) int {
	at += s.passQuickly(data[at:])
	for at < len(data) && !s.isUnusual(data[at]) && s.bitsAt(data, at) == 0 {
		at++
	}
	return at
}
