package command

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/command/jobs"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/site"
)

func jobsCommand() *cobra.Command {
	var o jobs.Options
	command := &cobra.Command{
		Use:   "jobs [FOLDER]",
		Short: "List jobs with their outcome, cause, node-hours and efficiency",
		Long: `List jobs with their outcome, cause, node-hours and efficiency, oldest first.

FOLDER is the site's folder for logs, or any folder of logs. Without one, it reads
the site's and ` + settings.DefaultFolder + `. Users see their own jobs there, and root sees all.`,
		Example: `  hpclog jobs --since 7d --outcome failed,hung
  hpclog jobs --count-by cause
  hpclog jobs /scratch/hpclog --count-by node --format csv`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, named []string) error {
			view, err := o.Check()
			if err != nil {
				return err
			}
			folders := named
			if len(named) == 0 {
				s, _ := findSite() // hpclog doctor tells of mistakes
				folders = []string{s.Root(os.Getenv("HOME")), settings.DefaultFolder}
			}
			var all []site.Listed
			var problems error
			for _, folder := range folders {
				listed, err := site.List(command.Context(), folder)
				if all = append(all, listed...); len(named) > 0 || !errors.Is(err, fs.ErrNotExist) {
					problems = errors.Join(problems, err)
				}
			}
			if len(all) == 0 && problems != nil {
				return failure(command, problems)
			}
			return failure(command, errors.Join(view.Print(os.Stdout, all), problems))
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.Since, "since", "", "only those that ran at or after this `time`: 2026-12-25 (UTC), or 7d for that long ago")
	flags.StringVar(&o.Until, "until", "", "only those that began before this `time`")
	flags.StringSliceVarP(&o.Users, "user", "u", nil, "only those of these `users`, by name or id")
	flags.StringSliceVar(&o.Outcomes, "outcome", nil, "only those with these `outcomes`: succeeded, failed, hung, stopped, running, unknown")
	flags.StringVar(&o.CountBy, "count-by", "", "print a line for each `group`: cause, node, user or outcome")
	flags.StringVar(&o.Format, "format", "text", "`name` of the format: text, json or csv")
	offer(command, "outcome", jobs.Outcomes...)
	offer(command, "count-by", jobs.Groups...)
	offer(command, "format", jobs.Formats...)
	return command
}
