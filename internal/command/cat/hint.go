package cat

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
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

// remarkOnNames tells of keys and places that no record has. The filters may have passed over the records that have
// them, so files are read again, up to the first such record. A pipe has been surveyed as it was read.
func (p *printer) remarkOnNames(ctx context.Context) {
	if !p.survey.IsOver() && !p.hasPipe() && ctx.Err() == nil {
		nothing := condition{newTest: stateless(func(*logfile.Entry) bool { return false }), Hints: onlyIf(func(*record.Site) bool { return false })}
		query := filter{nothing}.query()
		query.Survey = p.survey
		set := p.open(ctx, query, read.Options{Problem: func(error, bool) {}})
		goesOn := query.GoesOn
		query.GoesOn = func() bool { return goesOn() && !p.survey.IsOver() }
		set.Merge(ctx, func(*logfile.Entry) bool { return !p.survey.IsOver() })
		if p.progress.erase(); ctx.Err() != nil {
			p.survey.sawRecords = false // it has not seen all, and so has nothing to say
		}
	}
	p.sayOnce(p.survey.remarks(p.Follow))
}

// remarkOnValues tells of values that --field could not judge.
func (p *printer) remarkOnValues() {
	for _, field := range p.selector.fields {
		p.sayOnce(field.remarks())
	}
}
