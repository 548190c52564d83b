package main

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/fleetaudit/fleetaudit/cmd/fleetaudit/job"
	"github.com/fleetaudit/fleetaudit/config"
)

func (a *app) addCheck(env job.Env) {
	var change job.ChangeFlags
	check := a.add("check (-f PATH... | --terraform PLAN.json | --to MACHINE_TYPE)", "Show what a change would break, and fail if it would",
		func(ctx context.Context, cfg *config.Config, args []string) error {
			change.Files = append(change.Files, args...)
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(60) // It holds each cluster twice, and often runs in a small container.
			}
			return job.Check(ctx, cfg, env, change)
		})
	// A shell's wildcard after -f gives several names.
	check.Args = func(command *cobra.Command, args []string) error {
		if len(change.Files) > 0 {
			return nil
		}
		return cobra.NoArgs(command, args)
	}
	flags := check.Flags()
	flags.StringArrayVarP(&change.Files, "filename", "f", nil,
		"try the manifests in `PATH`: a file, a folder, or - for standard input; with {cluster} in it, each on its cluster (repeatable)")
	flags.StringArrayVar(&change.Base, "base", nil, "the manifests before the change are in `PATH`, so what -f lacks is deleted (repeatable)")
	flags.StringArrayVar(&change.Terraform, "terraform", nil,
		"try the plan in `FILE`, as terraform show -json prints it, or - for standard input (repeatable)")
	flags.StringSliceVar(&change.To, "to", nil, "try pools with this `MACHINE_TYPE` or series, or one pool with POOL=MACHINE_TYPE (repeatable)")
	flags.StringSliceVar(&change.Pools, "pool", nil, "with --to, move only the pool with this `NAME` (repeatable)")
	flags.BoolVar(&change.Beside, "beside", false, "with --to, add the new pools and keep the old ones")
	flags.Lookup("namespace").Usage = "give objects that name no namespace this `NAME` (default \"default\")"
	flags.Lookup("target").Usage = "also report new claims that would have to be moved to this `SERIES` or machine type later"
	flags.Lookup("fail-on").Usage = "exit with status 3 from this `SEVERITY` up (default high)"
}
