package cat

import (
	"maps"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/settings"
)

// channelNames collects the channels of the logs, to find typos in --channel.
type channelNames map[string]bool

const maxChannelNames = 1000

func (c channelNames) add(name string) {
	if !c[name] && len(c) < maxChannelNames {
		c[strings.Clone(name)] = true
	}
}

func (c channelNames) hints(flags []string) []string {
	if len(c) == maxChannelNames { // the set is incomplete, so a name missing from it may still be right
		return nil
	}
	var asked settings.Config
	rules, _ := channelRules(strings.Join(flags, ","))
	for _, rule := range rules {
		asked.Named = append(asked.Named, rule.Name)
	}
	return asked.Hints(slices.Collect(maps.Keys(c)))
}
