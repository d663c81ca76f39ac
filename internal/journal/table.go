//go:build linux

package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/bits"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

const tableBytes = int64(unsafe.Sizeof(Table{}))

// OpenTable maps the table that an earlier drain made.
func (j *Journal) OpenTable() error {
	if j.Table != nil {
		return nil
	}
	file, err := j.OpenFile(tableFile, os.O_RDWR)
	if err != nil {
		return err
	}
	defer file.Close()
	if size(file) != tableBytes {
		return fmt.Errorf("journal %s: the table is damaged", j.Path)
	}
	memory, err := j.mapFile(file, tableBytes)
	if err == nil {
		j.Table = (*Table)(unsafe.Pointer(&memory[0]))
	}
	return err
}

// CreateTable gives writers their first settings.
func (j *Journal) CreateTable(c *settings.Config) error {
	memory, err := j.mapNew(tableFile+".new", tableBytes)
	if err != nil {
		return fmt.Errorf("journal %s: %w", j.Path, err)
	}
	t := (*Table)(unsafe.Pointer(&memory[0]))
	*t = Table{Clock: sys.ChooseClock()}
	t.Birth = sys.NewAnchor(t.Clock)
	t.Anchors[0] = t.Birth
	// A site may still hold an epoch of the process's earlier journal.
	t.Serial = uint32(t.Birth.Tick>>4) | 1
	t.Epoch = t.Serial << 8
	j.Table = t
	j.Publish(c)
	return j.root.Rename(tableFile+".new", tableFile)
}

// With rings of the default 1 MiB, a journal stays below 32 MiB: 26 for the
// threads' rings, and 6 for the common rings, the flight recorder and the definitions.
// Flight rings come on top of that.
const (
	ringsInBudget   = 26
	commonRingBytes = 1 << 20
)

// Publish makes writers follow c.
func (j *Journal) Publish(c *settings.Config) {
	t := j.Table
	room, _ := Room(j.Path)
	fit := func(bytes int) uint32 {
		for bytes > settings.MinRingBytes && (int64(bytes+ringHeaderBytes) > fileSizeLimit() || int64(bytes) > room/4) {
			bytes /= 2
		}
		return uint32(bytes)
	}
	atomic.StoreUint32(&t.RingBytes, fit(c.RingBytes))
	atomic.StoreUint32(&t.CommonBytes, fit(commonRingBytes))
	atomic.StoreUint32(&t.BudgetKiB, uint32(max(c.RingBytes, settings.DefaultRingBytes)>>10*ringsInBudget))
	atomic.StoreUint32(&t.SyncLevel, uint32(c.SyncLevel))
	atomic.StoreUint32(&t.WaitMillis, uint32(c.Wait.Milliseconds()))
	var block uint32
	if c.Block {
		block = 1
	}
	atomic.StoreUint32(&t.Block, block)

	// A writer that reads the rules meanwhile may get a mix of old and new. That does
	// not last: it read the old epoch first, so it looks again when the epoch changes.
	rules := c.WriterRules()
	for i, rule := range rules {
		entry := Rule{Level: uint8(rule.Level)}
		copy(entry.Name[:], rule.Name)
		write, _ := c.Thresholds(rule.Name)
		t.Rules[i], t.WriteLevels[i] = entry, uint8(write)
	}
	if int(fit(c.RecordBytes)) == c.RecordBytes {
		t.FlightShift = uint8(bits.TrailingZeros(uint(c.RecordBytes)))
	} else {
		t.FlightShift = 0
	}
	atomic.StoreUint32(&t.RuleCount, uint32(len(rules)))
	j.NextEpoch()
}

// NextEpoch makes every native site look at the table again.
func (j *Journal) NextEpoch() {
	atomic.StoreUint32(&j.Table.Epoch, cmp.Or(atomic.LoadUint32(&j.Table.Epoch)+2, 2))
}

// SaveAnchor leaves an anchor for a drain that takes over.
func (j *Journal) SaveAnchor(anchor sys.Anchor) {
	next := 1 - j.Table.CurrentAnchor&1
	j.Table.Anchors[next] = anchor
	atomic.StoreUint32(&j.Table.CurrentAnchor, next)
}

// put writes a file so that readers see all of it or nothing.
func put[T settings.Origin | Command | []record.Stack](j *Journal, name string, content *T) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	if err := j.root.WriteFile("new."+name, data, 0o600); err != nil {
		return err
	}
	return j.root.Rename("new."+name, name)
}

// SaveOrigin lets any drain continue with the same settings.
func (j *Journal) SaveOrigin(origin *settings.Origin) error { return put(j, settingsFile, origin) }

func get[T settings.Origin | []record.Stack](j *Journal, name string) (*T, error) {
	data, err := j.root.ReadFile(name)
	if err != nil {
		return nil, err
	}
	content := new(T)
	return content, json.Unmarshal(data, content)
}

// Origin returns what SaveOrigin saved.
func (j *Journal) Origin() (*settings.Origin, error) { return get[settings.Origin](j, settingsFile) }

// SaveStacks is the answer to Command.Stacks.
func (j *Journal) SaveStacks(stacks []record.Stack) error { return put(j, stacksFile, &stacks) }

// AskForStacks has the drain read the process's stacks.
func (j *Journal) AskForStacks(patience time.Duration) (*[]record.Stack, error) {
	if err := j.Send(Command{Stacks: true}, patience); err != nil {
		return nil, err
	}
	return get[[]record.Stack](j, stacksFile)
}
