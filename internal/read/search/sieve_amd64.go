package search

import "golang.org/x/sys/cpu"

// passQuickly returns a length of data within which the sieve holds nothing back.
func (s *sieve) passQuickly(data []byte) int {
	if !cpu.X86.HasAVX2 {
		return 0
	}
	return passAVX2(s, data)
}

//go:noescape
func passAVX2(s *sieve, data []byte) int
