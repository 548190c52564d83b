package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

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

func (a *app) hideIgnoredFlags() {
	for _, command := range a.root.Commands() {
		for _, name := range ignoredFlags[command.Name()] {
			cobra.CheckErr(command.Flags().MarkHidden(name))
		}
	}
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
