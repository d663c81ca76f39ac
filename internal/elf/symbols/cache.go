package symbols

import (
	"os"
	"slices"
	"sync"
	"time"
)

// Cache has the modules that lookups have opened, so that the ranks of a node
// share them. Its zero value is ready, and it is safe for concurrent use.
type Cache struct {
	// OnClose, if set, is called after modules that were no longer in use have been closed.
	OnClose func()

	mutex   sync.Mutex
	modules map[string][]*module // by path: processes may run different builds of one file
	closer  *time.Timer
}

// keepOpen spans the start of a program, when most call sites are new.
const keepOpen = 3 * time.Second

// module returns the entry for the file that path leads to now.
func (c *Cache) module(path string, info os.FileInfo) *module {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.modules == nil {
		c.modules, c.closer = map[string][]*module{}, time.AfterFunc(keepOpen, c.closeModules)
	}
	c.closer.Reset(keepOpen)
	at := slices.IndexFunc(c.modules[path], func(m *module) bool {
		return os.SameFile(m.info, info) && m.info.ModTime().Equal(info.ModTime()) && m.info.Size() == info.Size()
	})
	if at < 0 {
		at, c.modules[path] = len(c.modules[path]), append(c.modules[path], &module{path: path, info: info, known: map[lookup][]Frame{}})
	}
	return c.modules[path][at]
}

// closeModules keeps the answers, which are small.
func (c *Cache) closeModules() {
	c.mutex.Lock()
	for _, builds := range c.modules {
		for _, m := range builds {
			if !m.mutex.TryLock() {
				c.closer.Reset(keepOpen)
				continue
			}
			m.close()
			m.mutex.Unlock()
		}
	}
	c.mutex.Unlock()
	if c.OnClose != nil {
		c.OnClose()
	}
}
