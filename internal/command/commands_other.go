//go:build !linux

package command

import "github.com/spf13/cobra"

func linuxCommands() []*cobra.Command { return nil }

func inquire(*cobra.Command, []string) (live bool) { return false }

func recoverDead(*cobra.Command, []string) {}
