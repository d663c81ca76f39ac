package command

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/command/doctor"
)

func doctorCommand() *cobra.Command {
	var format string
	var forSite bool
	command := &cobra.Command{
		Use:   "doctor [LIBRARY...]",
		Short: "Check the settings and which backends load, or say why a library does not",
		Long: `Check the settings and which backends load, or say why a library does not.

Without a LIBRARY it exits with 1 if a setting is bad, or if there is no drain or
no room for a journal. A backend that is absent is no fault. With libraries, it
exits with 1 if one does not load. Each is loaded, and so run, in a process of
its own. It takes the flags of hpclog run.`,
		Example: `  hpclog doctor
  srun -n 1 hpclog doctor --trace mem --output 'logs/run.%r.log'
  hpclog doctor ./libbackend.so libcuda.so.1 --format json`,
		RunE: func(command *cobra.Command, libraries []string) error {
			asJSON, err := wantsJSON(format)
			if err != nil {
				return err
			}
			report := doctor.Examine(libraries, installation(), forSite)
			if asJSON {
				encoder := json.NewEncoder(command.OutOrStdout())
				encoder.SetIndent("", "  ")
				if err := encoder.Encode(report); err != nil {
					return failure(command, err)
				}
			} else {
				report.Print(command.OutOrStdout())
			}
			if !report.Healthy {
				return exitStatus(1)
			}
			return nil
		},
	}
	command.Flags().BoolVar(&forSite, "site", false, "check what a site's switch needs, as is done anyway if that is on or has settings")
	addFormat(command, &format)
	addSettings(command, anyVariable)
	return command
}

func probeCommand() *cobra.Command {
	return &cobra.Command{
		Use: doctor.ProbeCommand, Hidden: true, Args: cobra.ExactArgs(2), DisableFlagParsing: true,
		Run: func(_ *cobra.Command, arguments []string) { doctor.Probe(arguments[0], arguments[1]) },
	}
}
