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
	env  job.Env
	// started is set once the flags and settings were accepted. Any error before that is wrong usage.
	started   bool
	logFormat string
}

// action is what a command does once its settings are loaded.
type action func(context.Context, *config.Config, job.Env) error

func newApp(env job.Env) *app {
	a := &app{env: env, root: &cobra.Command{
		Use: "fleetaudit", Version: env.Version, SilenceUsage: true, SilenceErrors: true,
		Short: "Find the volumes in a GKE fleet that will fail to attach, before they do",
		Long:  "fleetaudit finds the volumes in a GKE fleet that will fail to attach, before they do. It only reads.\nTo see it work without credentials, run: fleetaudit demo",
	}}
	a.root.SetOut(env.Stdout)
	a.root.SetErr(env.Stderr)

	a.add("run", "Audit the fleet and publish the result", job.Run)
	a.add("doctor", "Try every permission and destination, and say how to fix each failure", job.Doctor)
	a.add("snapshot --out DIR", "Save what run would read, for run --snapshot DIR", job.Snapshot).
		Flags().Lookup("out").Usage = "save the snapshot in `DIR`, a new or empty folder"
	a.addDemo()
	a.addGuard()
	a.addCheck()
	a.addPlan()
	a.addRunbook()
	a.addExplain()
	a.addVersion()
	for _, command := range a.root.Commands() {
		config.RefuseRepeats(command.Flags())
		for _, name := range ignoredFlags[command.Name()] {
			cobra.CheckErr(command.Flags().MarkHidden(name))
		}
	}
	return a
}

// add adds a command that offers the named flags of the settings, or with none named, all.
func (a *app) add(use, short string, act action, only ...string) *cobra.Command {
	settings := pflag.NewFlagSet(use, pflag.ContinueOnError)
	config.AddFlags(settings)
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error {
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
		return act(command.Context(), cfg, a.env)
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

// ignoredFlags names, for each command, the settings that do nothing there.
// They stay accepted, so that one line of flags serves every command.
var ignoredFlags = map[string][]string{
	"plan":     {"out", "bigquery", "run-id", "target"},
	"check":    {"out", "bigquery", "run-id", "performance", "waves", "owner"},
	"runbook":  {"out", "bigquery", "run-id", "target", "format", "fail-on", "disable", "waves", "owner"},
	"guard":    {"out", "bigquery", "run-id", "target", "format", "fail-on", "disable", "namespace", "performance", "waves", "owner"},
	"snapshot": {"bigquery", "run-id", "target", "format", "fail-on", "performance", "waves", "owner"},
	"doctor":   {"run-id", "target", "format", "fail-on", "performance", "waves", "owner"},
}
