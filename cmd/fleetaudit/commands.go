package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/fleetaudit/fleetaudit/cmd/fleetaudit/job"
	"github.com/fleetaudit/fleetaudit/config"
)

func (a *app) addDemo() {
	var out string
	demo := a.add("demo", "Run on a built-in fleet, with no credentials and no network", func(ctx context.Context, cfg *config.Config, env job.Env) error {
		return job.Demo(ctx, cfg, env, out)
	}, "format", "log-format", "fail-on")
	demo.Flags().StringVar(&out, "out", "fleetaudit-demo", "write the reports to the folder `DIR`")
}

func (a *app) addGuard() {
	var dir, engine string
	command := a.add("guard", "Print the admission policies that keep each disk off the machines that cannot attach it",
		func(ctx context.Context, cfg *config.Config, env job.Env) error {
			return job.Guard(ctx, cfg, env, dir, engine)
		})
	command.Flags().StringVar(&dir, "dir", "", "write a Kustomize folder for each cluster, as `DIR`/PROJECT/LOCATION/CLUSTER")
	command.Flags().StringVar(&engine, "engine", "", "write them for this `ENGINE`: kubernetes or kyverno (default: what the cluster can run)")
}

func (a *app) addCheck() {
	var change job.ChangeFlags
	var check *cobra.Command
	check = a.add("check (-f PATH... | --terraform PLAN.json | --to MACHINE_TYPE)", "Show what a change would break, and fail if it would",
		func(ctx context.Context, cfg *config.Config, env job.Env) error {
			change.Files = append(change.Files, check.Flags().Args()...)
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(50) // It holds each cluster twice, and often runs in a small container.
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

func (a *app) addRunbook() {
	var asked job.RunbookFlags
	flags := a.add("runbook --workload NAMESPACE/NAME --to SERIES", "Print the runbook that moves volumes to disks that a machine series attaches",
		func(ctx context.Context, cfg *config.Config, env job.Env) error {
			return job.Runbook(ctx, cfg, env, asked)
		}).Flags()
	flags.StringSliceVar(&asked.Workloads, "workload", nil, "move all the volumes of the workload `NAMESPACE/NAME` (repeatable)")
	flags.StringSliceVar(&asked.Claims, "claim", nil, "move the claim `NAMESPACE/NAME`, which needs no workload (repeatable)")
	flags.BoolVar(&asked.All, "all", false, "move all that must move in one cluster")
	flags.StringVar(&asked.To, "to", "", "the new machine `SERIES`, such as n4")
	flags.StringVar(&asked.Zone, "zone", "", "in place of --to: keep the disks' type, and copy them to this `ZONE`")
	flags.StringVar(&asked.Class, "class", "", "give the new disks your StorageClass of this `NAME`")
}

func (a *app) addPlan() {
	var to, pools []string
	var beside bool
	plan := a.add("plan --to MACHINE_TYPE", "Plan a move to other machines: its cost, quota, order and steps",
		func(ctx context.Context, cfg *config.Config, env job.Env) error {
			return job.Plan(ctx, cfg, env, to, pools, beside)
		})
	plan.Flags().StringSliceVar(&to, "to", nil, "the new `MACHINE_TYPE` or series, or one pool's as POOL=MACHINE_TYPE (repeatable)")
	plan.Flags().StringSliceVar(&pools, "pool", nil, "move only the pool with this `NAME` (repeatable)")
	plan.Flags().BoolVar(&beside, "beside", false, "add the new pools and keep the old ones")
	cobra.CheckErr(plan.MarkFlagRequired("to"))
}

func (a *app) addExplain() {
	var explain *cobra.Command
	explain = a.add("explain [CHECK | [DISK_TYPE] [MACHINE_TYPE]]", "List the checks, describe one, or look up the compatibility table",
		func(_ context.Context, cfg *config.Config, env job.Env) error {
			return job.Explain(cfg, env, explain.Flags().Args())
		}, "config")
	explain.Args = cobra.MaximumNArgs(2)
}

func (a *app) addVersion() {
	a.root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), "fleetaudit version", a.root.Version)
			return err
		},
	})
}
