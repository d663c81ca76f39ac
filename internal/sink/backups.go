package sink

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/hpclog/hpclog/internal/settings"
)

type loggerKey struct {
	path        string
	files, days int
	compress    bool
}

// A lumberjack logger's goroutine never ends, so each is made once and reused.
var (
	loggersMutex sync.Mutex
	loggers      = map[loggerKey]*lumberjack.Logger{}
)

func loggerFor(path string, spec *settings.Output) *lumberjack.Logger {
	loggersMutex.Lock()
	defer loggersMutex.Unlock()
	key := loggerKey{path, spec.MaxFiles, spec.MaxAgeDays, spec.Compress}
	if loggers[key] == nil {
		loggers[key] = &lumberjack.Logger{
			Filename: path, MaxSize: math.MaxInt32,
			MaxBackups: spec.MaxFiles, MaxAge: spec.MaxAgeDays, Compress: spec.Compress,
		}
	}
	return loggers[key]
}

const backupTimeLayout = "2006-01-02T15-04-05.000"

var backupName = regexp.MustCompile(`^(.*)-(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3})(\.[^.]*)?$`)

// ParseBackupName returns the file that name was rotated from, and when. Any
// ".gz" must be taken off first.
func ParseBackupName(name string) (original string, rotated time.Time, ok bool) {
	parts := backupName.FindStringSubmatch(name)
	if parts == nil {
		return name, time.Time{}, false
	}
	rotated, err := time.Parse(backupTimeLayout, parts[2])
	return parts[1] + parts[3], rotated, err == nil
}

// awaitBackups polls until lumberjack has finished compressing and deleting backups in the background.
// lumberjack offers no way to wait for that, and an exit meanwhile would leave a truncated .gz.
func awaitBackups(log *lumberjack.Logger) {
	if !log.Compress && log.MaxBackups == 0 && log.MaxAge == 0 {
		return
	}
	const stuckAfter = 2 * time.Second
	for lastBytes, changed := int64(-1), time.Now(); time.Since(changed) < stuckAfter; time.Sleep(2 * time.Millisecond) {
		pending, bytes := surveyBackups(log)
		if !pending {
			return
		}
		if bytes != lastBytes {
			lastBytes, changed = bytes, time.Now()
		}
	}
}

func surveyBackups(log *lumberjack.Logger) (pending bool, bytes int64) {
	entries, _ := os.ReadDir(filepath.Dir(log.Filename))
	count := 0
	for _, entry := range entries {
		name, compressed := strings.CutSuffix(entry.Name(), ".gz")
		original, rotated, ok := ParseBackupName(name)
		if !ok || original != filepath.Base(log.Filename) {
			continue
		}
		count++
		expired := log.MaxAge > 0 && time.Since(rotated) > time.Duration(log.MaxAge)*24*time.Hour
		pending = pending || expired || log.Compress && !compressed
		if info, err := entry.Info(); err == nil {
			bytes += info.Size()
		}
	}
	return pending || log.MaxBackups > 0 && count > log.MaxBackups, bytes
}
