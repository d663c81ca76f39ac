package core

import (
	"encoding/binary"
	"errors"
	"net/url"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/standby"
	"github.com/hpclog/hpclog/internal/sys"
)

const ownModule = "github.com/hpclog/hpclog"

// drainNeeds has the packages outside the standard library that a drain depends on, by the starts of their functions' names.
var drainNeeds = []string{
	ownModule + "/internal/", ownModule + "/sinks.", "github.com/agnivade/levenshtein.", "github.com/clipperhouse/uax29/", "github.com/dustin/go-humanize",
	"github.com/go-delve/delve/pkg/dwarf", "github.com/ianlancetaylor/demangle.", "github.com/klauspost/compress",
	"github.com/prometheus/procfs", "github.com/tidwall/gjson.", "github.com/tidwall/match.", "github.com/tidwall/pretty.",
	"go.uber.org/multierr.", "go.uber.org/zap", "golang.org/x/sys/", "golang.org/x/term.", "golang.org/x/text/",
}

func isNeededByDrain(function string) bool {
	return slices.ContainsFunc(drainNeeds, func(start string) bool { return strings.HasPrefix(function, start) }) && !strings.Contains(function, "/otlp")
}

// foreignInits finds the inits that a copy of the program must pass over, as package standby wants them. It
// fails in a library or a plugin, whose host a copy would run again, and if this Go keeps its notes in another form.
func foreignInits() (distances []int32, err error) {
	maps, _ := os.ReadFile("/proc/self/maps")
	anchor := uint64(reflect.ValueOf(&standby.Anchor).Pointer())
	mapping := sys.MappingAt(sys.ParseMaps(string(maps)), anchor)
	program, _ := os.Executable()
	info, known := debug.ReadBuildInfo()
	isProgram := func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && (s.Value == "exe" || s.Value == "pie")
	}
	if program == "" || mapping.Path != program || !known || !slices.ContainsFunc(info.Settings, isProgram) {
		return nil, errors.ErrUnsupported
	}
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	data := make([]byte, mapping.End-mapping.Start)
	if _, err := memory.ReadAt(data, int64(mapping.Start)); err != nil {
		return nil, err
	}

	modules, foundOwn := append(slices.Clip(info.Deps), &info.Main), false
	for at := 0; at+16 <= len(data); at += 8 {
		name := firstInit(data[at:])
		if name == "" {
			continue
		}
		inModule := slices.ContainsFunc(modules, func(m *debug.Module) bool {
			return strings.HasPrefix(name, m.Path+"/") || strings.HasPrefix(name, m.Path+".")
		})
		foundOwn = foundOwn || inModule && strings.HasPrefix(name, ownModule+"/internal/standby.")
		if inModule && !isNeededByDrain(name) {
			distances = append(distances, int32(mapping.Start+uint64(at)-anchor))
		}
	}
	if !foundOwn {
		return nil, errors.ErrUnsupported
	}
	return distances, nil
}

// firstInit returns "" unless data begins with a runtime.initTask: its state, the number of its functions, and their addresses.
func firstInit(data []byte) string {
	state, count, address := binary.NativeEndian.Uint32(data), binary.NativeEndian.Uint32(data[4:]), uintptr(binary.NativeEndian.Uint64(data[8:]))
	if state > standby.InitDone || count == 0 || count > 1<<16 {
		return ""
	}
	function := runtime.FuncForPC(address)
	if function == nil || function.Entry() != address {
		return ""
	}
	name, _ := url.PathUnescape(function.Name()) // a dot in the last part of a package's path is escaped
	return name
}
