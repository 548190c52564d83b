package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fleetaudit/fleetaudit/cmd/fleetaudit/job"
	"github.com/fleetaudit/fleetaudit/config"
)

func (a *app) addRunbook(env job.Env) {
	var workload, claim, to string
	command := a.add("runbook --workload NAMESPACE/NAME --to SERIES", "Print the script that moves a workload's volumes to a machine series",
		func(ctx context.Context, cfg *config.Config, _ []string) error {
			return job.Runbook(ctx, cfg, env, workload, claim, to)
		})
	command.Flags().StringVar(&workload, "workload", "", "move all the volumes of the workload `NAMESPACE/NAME`")
	command.Flags().StringVar(&claim, "claim", "", "move the claim `NAMESPACE/NAME`, which needs no workload")
	command.Flags().StringVar(&to, "to", "", "the new machine `SERIES`, such as n4")
	cobra.CheckErr(command.MarkFlagRequired("to"))
}
