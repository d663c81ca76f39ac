package record

import (
	"strings"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/record/value"
)

// SiteCache remembers recently used sites, so that a record which carries its own definition
// need not build a new Site. Its zero value is ready. It is not safe for concurrent use.
type SiteCache struct {
	known map[string]*Site
	bytes int
	key   value.List
}

const maxCacheBytes = 1 << 20

// Get returns the site that key describes, and calls build if the key is new. All keys of
// one cache must use the same encoding, or two different sites could get the same key.
func (c *SiteCache) Get(key []byte, build func() (*Site, error)) (*Site, error) {
	if site := c.known[string(key)]; site != nil {
		return site, nil
	}
	site, err := build()
	if err != nil {
		return nil, err
	}
	if c.bytes += len(key); c.known == nil || c.bytes > maxCacheBytes {
		c.known, c.bytes = map[string]*Site{}, len(key)
	}
	c.known[string(key)] = site
	return site, nil
}

// Inline consumes a site definition from the start of values, and returns its
// site, or nil if the definition is damaged.
func (c *SiteCache) Inline(values *value.List) *Site {
	if len(*values) < DefinitionHeaderBytes {
		return nil
	}
	size := int64(ReadDefinitionHeader(*values).Bytes)
	if size > int64(len(*values)) {
		return nil
	}
	definition := (*values)[:size]
	*values = (*values)[size:]
	site, _ := c.Get(definition, func() (*Site, error) { return ParseDefinition(definition) })
	return site
}

// ByID always returns nil: a SiteCache has only inline sites, which have no id.
func (c *SiteCache) ByID(uint32) *Site { return nil }

// Capture returns the site and values of a finished message and its fields.
func (c *SiteCache) Capture(place Place, kind Kind, message string, fields []zap.Field) (*Site, value.List) {
	var captured Captured
	captured.Add(fields)
	message, all := Fit(message, captured.Finish())
	return c.MessageSite(place, kind, all), AppendFields(value.AppendText(nil, message), all)
}

// MessageSite is a cached version of the function [MessageSite]. It copies the strings that it keeps.
func (c *SiteCache) MessageSite(place Place, kind Kind, fields []Field) *Site {
	key := value.AppendNumber(c.key[:0], uint64(place.Line)<<8|uint64(kind))
	key = value.AppendText(value.AppendText(value.AppendText(key, place.Channel), place.File), place.Function)
	for i := range fields {
		key = value.AppendText(append(key, byte(fields[i].Kind)), fields[i].Key)
	}
	c.key = key
	site, _ := c.Get(key, func() (*Site, error) {
		own := Place{strings.Clone(place.Channel), strings.Clone(place.File), strings.Clone(place.Function), place.Line}
		keys := make([]Field, len(fields))
		for i, field := range fields {
			keys[i] = Field{Key: strings.Clone(field.Key), Kind: field.Kind}
		}
		return MessageSite(own, kind, keys), nil
	})
	return site
}
