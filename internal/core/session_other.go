//go:build !linux

package core

import (
	"errors"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
)

// Other systems have no journal: each record is written before its call returns.

func startJournal(*settings.Origin, []route.Sink) error { return errors.ErrUnsupported }
func hasJournal() bool                                  { return false }
func flushJournal() bool                                { return false }
func closeJournal() bool                                { return false }
func setJournalRank(int, int) bool                      { return false }
func writeJournal(*call, *scratch) bool                 { return false }

func (*Logger) logPlain(*Place, record.Level, string, []zap.Field) bool { return false }

// ServeDrain needs Linux.
func ServeDrain(string, Options) error { return errors.New("journals need Linux") }
