package event

import (
	"github.com/hpclog/hpclog/internal/value"
)

// InlineSites parses the definitions that travel inside records, and remembers
// the recent ones. Its zero value is ready.
type InlineSites struct {
	known map[string]*Site
	bytes int
}

const maxInlineBytes = 1 << 20

// Inline takes a definition from the start of values. It returns nil if there
// is no valid one.
func (s *InlineSites) Inline(values *value.List) *Site {
	if len(*values) < DefinitionHeaderBytes {
		return nil
	}
	size := int64(ReadDefinitionHeader(*values).Bytes)
	if size > int64(len(*values)) {
		return nil
	}
	definition := (*values)[:size]
	*values = (*values)[size:]
	if site := s.known[string(definition)]; site != nil {
		return site
	}
	site, err := ParseDefinition(definition)
	if err != nil {
		return nil
	}
	if s.bytes += len(definition); s.known == nil || s.bytes > maxInlineBytes {
		s.known, s.bytes = map[string]*Site{}, len(definition)
	}
	s.known[string(definition)] = site
	return site
}

// ByID knows no site: they are all inline.
func (s *InlineSites) ByID(uint32) *Site { return nil }
