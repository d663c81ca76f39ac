package command

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/present/report"
	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/sys"
)

func reportCommand() *cobra.Command {
	in, path := store.Input{Stdin: os.Stdin}, ""
	command := &cobra.Command{
		Use:   "report [PATH...]",
		Short: "Write one HTML file in which to explore a job",
		Long: `Write one HTML file in which to explore a job. It works offline.

It has the verdict of hpclog why, each rank over time, the records with a search,
and charts. Beyond 20 MB or 1.2 million records, it says what it leaves out.
Without a PATH it takes the same job as hpclog why. Like that, it first asks a live
job's processes on this node for their state and their flight recorders.`,
		Example: "  hpclog report logs -o report.html",
		RunE: func(command *cobra.Command, paths []string) error {
			var complete report.Completion
			if found := findLogs(command, paths, &in); found != nil && len(in.Paths) == 0 {
				return failure(command, errors.New("the site keeps no logs of that job, as of any that went well: hpclog why has its verdict"))
			} else if found != nil {
				complete = found.Complete
			}
			var page []byte
			var access sys.Access
			err := withFreshLogs(command, in.Paths, len(paths) == 0, func() (err error) {
				page, access, err = report.Make(command.Context(), in, complete, report.UsualBudget)
				return err
			})
			if err == nil {
				err = writeReport(path, page, access)
			}
			return failure(command, present.WithRuns(err))
		},
	}
	command.Flags().StringVarP(&path, "output", "o", "hpclog-report.html", "`file` to write, or - for standard output")
	command.Flags().StringVar(&in.Run, "run", "", runHelp)
	return command
}

// writeReport refuses to overwrite a log that was given to -o by mistake.
func writeReport(path string, page []byte, access sys.Access) error {
	if path == "-" {
		_, err := os.Stdout.Write(page)
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && read.IsLog(path) {
		return fmt.Errorf("%s is a log, and is left as it is: give -o another file", path)
	}
	file, err := sys.OpenUnlessPlanted(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, access.Mode())
	if err != nil {
		return err
	}
	if err = access.Narrow(file); err == nil {
		_, err = file.Write(page)
	}
	if err = errors.Join(err, file.Close()); err == nil {
		fmt.Fprintln(os.Stderr, "Wrote", path)
	}
	return err
}
