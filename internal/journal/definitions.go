//go:build linux

package journal

import (
	"sync/atomic"
	"unsafe"

	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/layout"
)

// Definer adds site definitions to the control file, beside other writers.
type Definer struct {
	journal   *Journal
	next      int64 // no free place lies below it
	allocated int64
}

// NewDefiner returns a definer, which is not safe for concurrent use.
func (j *Journal) NewDefiner() *Definer {
	return &Definer{j, layout.DefinitionsStart, layout.ControlGrowth}
}

// Define returns the id of a new definition, or layout.SiteInline if there is no room.
func (d *Definer) Define(definition []byte) uint32 {
	bytes := int64(len(definition))
	for d.grow(d.next + bytes) {
		at := d.next
		claim := (*uint32)(unsafe.Pointer(&d.journal.memory[at]))
		// The drain reads the rest only after a record that names it, whose
		// head is published later.
		if atomic.CompareAndSwapUint32(claim, 0, uint32(bytes)) {
			copy(d.journal.memory[at+4:], definition[4:])
			d.next += bytes
			return uint32(at / layout.DefinitionAlign)
		}
		taken := atomic.LoadUint32(claim)
		if taken == 0 || taken%layout.DefinitionAlign != 0 {
			break // a stray write
		}
		d.next += int64(taken)
	}
	return layout.SiteInline
}

func (d *Definer) grow(end int64) bool {
	if end <= d.allocated {
		return true
	}
	end += -end & (layout.ControlGrowth - 1)
	if room, _ := Room(d.journal.Path); end > layout.ControlLimit || room < layout.ControlGrowth || allocate(d.journal.control, end) != nil {
		return false
	}
	d.allocated = end
	return true
}

// Sites reads definitions for a drain. It trusts none of them.
type Sites struct {
	event.SiteCache
	journal *Journal
	byID    []*event.Site
}

// NewSites returns a reader, which is not safe for concurrent use.
func (j *Journal) NewSites() *Sites { return &Sites{journal: j} }

// Known returns nil unless ByID has found the site before.
func (s *Sites) Known(id uint32) *event.Site {
	if int(id) < len(s.byID) {
		return s.byID[id]
	}
	return nil
}

// ByID returns nil if id names no valid definition.
func (s *Sites) ByID(id uint32) *event.Site {
	if site := s.Known(id); site != nil {
		return site
	}
	return s.load(id)
}

func (s *Sites) load(id uint32) *event.Site {
	site, _ := s.read(int64(id) * layout.DefinitionAlign)
	if site != nil {
		s.byID = append(s.byID, make([]*event.Site, max(0, int(id)+1-len(s.byID)))...)
		site.ID, s.byID[id] = id, site
	}
	return site
}

// read uses the file and not its mapping, which would fault past the file's end.
func (s *Sites) read(at int64) (site *event.Site, header layout.Definition) {
	const maxBytes = 1 << 20
	data := make([]byte, event.DefinitionHeaderBytes)
	if _, err := s.journal.control.ReadAt(data, at); err != nil || at < layout.DefinitionsStart {
		return nil, layout.Definition{}
	}
	if header = event.ReadDefinitionHeader(data); header.Bytes%layout.DefinitionAlign != 0 || header.Bytes > maxBytes {
		return nil, layout.Definition{}
	}
	data = make([]byte, header.Bytes)
	if _, err := s.journal.control.ReadAt(data, at); err == nil {
		site, _ = event.ParseDefinition(data)
	}
	return site, header
}

// All yields every site with the records that its limit is holding back.
func (s *Sites) All(yield func(site *event.Site, held uint64) bool) {
	for at := int64(layout.DefinitionsStart); ; {
		site, header := s.read(at)
		if header.Bytes == 0 || site != nil && !yield(site, header.Held) {
			return
		}
		at += int64(header.Bytes)
	}
}
