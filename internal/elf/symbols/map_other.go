//go:build !unix

package symbols

func mapFile(string) (whole []byte, unmap func()) { return nil, nil }
