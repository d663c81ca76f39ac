package core

import (
	"runtime"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/sys"
)

// Caller returns the place of the nearest caller outside hpclog, or of the one that is skip calls above it. Past the last, the place is empty.
//
//go:noinline
func Caller(skip int) *Place {
	for depth := 0; ; depth++ {
		for place := placeAt(sys.ReturnPC(depth)); place != nil && !place.own; place = place.inlinedIn {
			switch {
			case place.pc == 0 || strings.HasPrefix(place.function, "runtime.cgocallback"): // C may have no frame pointers to follow
				return PlaceAt(0)
			case skip <= 0:
				return place
			}
			skip--
		}
	}
}

// Above returns the place that is skip calls above this one, which must be from runtime.Callers.
// If that call has returned, as when a slog.Handler of the program's has queued the record, it returns p.
func (p *Place) Above(skip int) *Place {
	if skip <= 0 {
		return p
	}
	var room [64]uintptr
	callers := room[:runtime.Callers(2, room[:])]
	switch at := slices.Index(callers, p.pc); {
	case at < 0:
		return p
	case skip >= len(callers)-at:
		return PlaceAt(0)
	default:
		return PlaceAt(callers[at+skip])
	}
}
