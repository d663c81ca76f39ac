package printf

import "strconv"

// SizeVerb is hpclog's own conversion, for a count of bytes. It never arrives in a user's
// format, because the C library formats a statement with an unknown conversion itself.
const SizeVerb = 'Y'

// Size returns a count of bytes as ArrayFire shows it: three digits, in units of 1024.
func Size(bytes uint64) string { return string(appendSize(nil, bytes)) }

func appendSize(dst []byte, bytes uint64) []byte {
	units, size := []string{" B", " KB", " MB", " GB", " TB", " PB", " EB"}, float64(bytes)
	for ; size > 1000; size /= 1024 {
		units = units[1:]
	}
	if size >= 999.5 {
		return append(append(dst, "1000"...), units[0]...)
	}
	return append(strconv.AppendFloat(dst, size, 'g', 3, 64), units[0]...)
}
