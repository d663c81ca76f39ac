//go:build linux

package journal

import (
	"sync/atomic"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record"
)

// Definer adds site definitions to the control file, beside other writers.
type Definer struct {
	journal   *Journal
	next      int64 // no free place lies below it
	allocated int64
}

// NewDefiner returns a definer, which is not safe for concurrent use.
func (j *Journal) NewDefiner() *Definer {
	return &Definer{j, DefinitionsStart, ControlGrowth}
}

// Define returns the id of a new definition, or record.SiteInline if there is no room.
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
			return uint32(at / record.DefinitionAlign)
		}
		taken := atomic.LoadUint32(claim)
		if taken == 0 || taken%record.DefinitionAlign != 0 {
			break // a stray write
		}
		d.next += int64(taken)
	}
	return record.SiteInline
}

func (d *Definer) grow(end int64) bool {
	if end <= d.allocated {
		return true
	}
	end += -end & (ControlGrowth - 1)
	if room, _ := Room(d.journal.Path); end > ControlLimit || room < ControlGrowth || allocate(d.journal.control, end) != nil {
		return false
	}
	d.allocated = end
	return true
}

// Sites reads definitions for a drain. It trusts none of them.
type Sites struct {
	record.SiteCache
	journal *Journal
	byID    []*record.Site
}

// NewSites returns a reader, which is not safe for concurrent use.
func (j *Journal) NewSites() *Sites { return &Sites{journal: j} }

// Known returns nil unless ByID has found the site before.
func (s *Sites) Known(id uint32) *record.Site {
	if int(id) < len(s.byID) {
		return s.byID[id]
	}
	return nil
}

// ByID returns nil if id names no valid definition.
func (s *Sites) ByID(id uint32) *record.Site {
	if site := s.Known(id); site != nil {
		return site
	}
	return s.load(id)
}

func (s *Sites) load(id uint32) *record.Site {
	site, _ := s.read(int64(id) * record.DefinitionAlign)
	if site != nil {
		s.byID = append(s.byID, make([]*record.Site, max(0, int(id)+1-len(s.byID)))...)
		site.ID, s.byID[id] = id, site
	}
	return site
}

// read uses the file and not its mapping, which would fault past the file's end.
func (s *Sites) read(at int64) (site *record.Site, header record.Definition) {
	const maxBytes = 1 << 20
	data := make([]byte, record.DefinitionHeaderBytes)
	if _, err := s.journal.control.ReadAt(data, at); err != nil || at < DefinitionsStart {
		return nil, record.Definition{}
	}
	if header = record.ReadDefinitionHeader(data); header.Bytes%record.DefinitionAlign != 0 || header.Bytes > maxBytes {
		return nil, record.Definition{}
	}
	data = make([]byte, header.Bytes)
	if _, err := s.journal.control.ReadAt(data, at); err == nil {
		site, _ = record.ParseDefinition(data)
	}
	return site, header
}

// All yields every site with the records that its limit is holding back.
func (s *Sites) All(yield func(site *record.Site, held uint64) bool) {
	for at := int64(DefinitionsStart); ; {
		site, header := s.read(at)
		if header.Bytes == 0 || site != nil && !yield(site, header.Held) {
			return
		}
		at += int64(header.Bytes)
	}
}
