//go:build !linux

package core

import (
	"errors"
	"os/exec"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/watch"
)

// Other systems have no journal: each record is written before its call returns.

func startJournal(*settings.Origin, []route.Sink) error { return errors.ErrUnsupported }
func hasJournal() bool                                  { return false }
func flushJournal() bool                                { return false }
func closeJournal() bool                                { return false }
func setJournalRank(int, int) bool                      { return false }
func writeJournal(*call, *scratch) bool                 { return false }

func (*Logger) logPlain(*Place, record.Level, string, []zap.Field) bool { return false }

func diagnosis(_ *settings.Origin, ledger *watch.Ledger) *watch.InProgram {
	return &watch.InProgram{Ledger: ledger, Examiners: func() []*exec.Cmd { return nil }}
}

// ServeDrain needs Linux.
func ServeDrain(string, Options) error { return errors.New("journals need Linux") }
