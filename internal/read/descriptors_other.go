//go:build !unix

package read

func spareDescriptors() int { return 256 }
