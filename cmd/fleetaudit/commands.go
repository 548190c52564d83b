package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fleetaudit/fleetaudit/cmd/fleetaudit/job"
	"github.com/fleetaudit/fleetaudit/config"
)

type app struct {
	root *cobra.Command
	// started is set once the flags and settings were accepted. Any error before that is wrong usage.
	started   bool
	logFormat string
}

type action func(ctx context.Context, cfg *config.Config, args []string) error

func newApp(env job.Env) *app {
	a := &app{root: &cobra.Command{
		Use: "fleetaudit", Version: env.Version, SilenceUsage: true, SilenceErrors: true,
		Short: "Find the volumes in a GKE fleet that will fail to attach, before they do",
		Long:  "fleetaudit finds the volumes in a GKE fleet that will fail to attach, before they do. It only reads.\nTo see it work without credentials, run: fleetaudit demo",
	}}
	a.root.SetOut(env.Stdout)
	a.root.SetErr(env.Stderr)

	a.add("run", "Audit the fleet and publish the result", func(ctx context.Context, cfg *config.Config, _ []string) error {
		if err := cfg.Email.CanSend(); err != nil {
			return &job.UsageError{Err: err}
		}
		return job.Run(ctx, cfg, env)
	})

	var demoOut string
	demo := a.add("demo", "Run on a built-in fleet, with no credentials and no network", func(ctx context.Context, cfg *config.Config, _ []string) error {
		return job.Demo(ctx, cfg, env, demoOut)
	}, "format", "log-format", "fail-on")
	demo.Flags().StringVar(&demoOut, "out", "fleetaudit-demo", "write the reports to the folder `DIR`")

	snapshot := a.add("snapshot --out DIR", "Save what run would read, for run --snapshot DIR", func(ctx context.Context, cfg *config.Config, _ []string) error {
		return job.Snapshot(ctx, cfg, env)
	})
	snapshot.Flags().Lookup("out").Usage = "save the snapshot in `DIR`, a new or empty folder"

	var to, pools []string
	var beside bool
	const planSummary = "Plan a move to other machines: its cost, quota, order and steps"
	plan := a.add("plan --to MACHINE_TYPE", planSummary, func(ctx context.Context, cfg *config.Config, _ []string) error {
		return job.Plan(ctx, cfg, env, to, pools, beside)
	})
	plan.Flags().StringSliceVar(&to, "to", nil, "the new `MACHINE_TYPE` or series, or one pool's as POOL=MACHINE_TYPE (repeatable)")
	plan.Flags().StringSliceVar(&pools, "pool", nil, "move only the pool with this `NAME` (repeatable)")
	plan.Flags().BoolVar(&beside, "beside", false, "add the new pools and keep the old ones")
	cobra.CheckErr(plan.MarkFlagRequired("to"))

	a.addGuard(env)
	a.addCheck(env)

	a.addRunbook(env)

	explain := a.add("explain [CHECK | [DISK_TYPE] [MACHINE_TYPE]]", "List the checks, describe one, or look up the compatibility table",
		func(_ context.Context, cfg *config.Config, args []string) error { return job.Explain(cfg, env, args) }, "config")
	explain.Args = cobra.MaximumNArgs(2)

	a.add("doctor", "Try every permission and destination, and say how to fix each failure", func(ctx context.Context, cfg *config.Config, _ []string) error {
		return job.Doctor(ctx, cfg, env)
	})
	a.addVersion()
	a.hideIgnoredFlags()
	for _, command := range a.root.Commands() {
		config.RefuseRepeats(command.Flags())
	}
	return a
}

// add adds a command that offers the named flags of the settings, or with none named, all.
func (a *app) add(use, short string, act action, only ...string) *cobra.Command {
	settings := pflag.NewFlagSet(use, pflag.ContinueOnError)
	config.AddFlags(settings)
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(command *cobra.Command, args []string) error {
		cfg, err := config.Load(settings)
		if err != nil {
			return err
		}
		if cfg.Format == "sarif" && command.Name() != "check" {
			return errors.New("format: only check writes sarif")
		}
		if cfg.Format == "csv" && command.Name() != "plan" {
			return errors.New("format: only plan writes csv")
		}
		a.started, a.logFormat = true, cfg.LogFormat
		return act(command.Context(), cfg, args)
	}}
	for _, name := range only {
		command.Flags().AddFlag(settings.Lookup(name))
	}
	if only == nil {
		command.Flags().AddFlagSet(settings)
	}
	a.root.AddCommand(command)
	return command
}
