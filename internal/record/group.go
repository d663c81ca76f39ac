package record

import (
	"fmt"
	"path"
)

// DescribeGroup returns the words for a communicator, window or file, from its record of KindGroup and the place that made it.
func DescribeGroup(e *Event, made Place) string {
	id, name, call := e.Field(CommKey).Text, e.Field(NameKey).Text, e.Field(OfKey).Text
	noun := map[string]string{"c": "communicator", "w": "window", "f": "file", "p": "request", "t": "process group"}[id[:min(len(id), 1)]]
	switch {
	case name != "":
		return fmt.Sprintf(`the %s "%s"`, noun, name)
	case call == "":
		return ""
	case made.Line == 0:
		return fmt.Sprintf("the %s of %s", noun, call)
	}
	return fmt.Sprintf("the %s of %s at %s:%d", noun, call, path.Base(made.File), made.Line)
}
