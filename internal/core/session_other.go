//go:build !linux

package core

import (
	"errors"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/config"
	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/route"
)

// Other systems have no journal: each record is written before its call returns.

func startJournal(*config.Source, []route.Sink) error { return errors.ErrUnsupported }
func hasJournal() bool                                { return false }
func flushJournal() bool                              { return false }
func closeJournal() bool                              { return false }
func setJournalRank(int, int) bool                    { return false }
func writeJournal(*record, *scratch) bool             { return false }

func (*Logger) logPlain(*Place, event.Level, string, []zap.Field) bool { return false }

// ServeDrain needs Linux.
func ServeDrain(string, Options) error { return errors.New("journals need Linux") }
