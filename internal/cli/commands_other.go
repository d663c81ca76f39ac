//go:build !linux

package cli

import "github.com/spf13/cobra"

func linuxCommands() []*cobra.Command { return nil }
