//go:build !amd64

package search

func (*sieve) passQuickly([]byte) int { return 0 }
