//go:build !unix

package logset

func spareDescriptors() int { return 256 }
