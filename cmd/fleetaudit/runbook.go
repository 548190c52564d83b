package main

import (
	"context"

	"github.com/fleetaudit/fleetaudit/cmd/fleetaudit/job"
	"github.com/fleetaudit/fleetaudit/config"
)

func (a *app) addRunbook(env job.Env) {
	var asked job.RunbookFlags
	flags := a.add("runbook --workload NAMESPACE/NAME --to SERIES", "Print the runbook that moves volumes to disks that a machine series attaches",
		func(ctx context.Context, cfg *config.Config, _ []string) error {
			return job.Runbook(ctx, cfg, env, asked)
		}).Flags()
	flags.StringSliceVar(&asked.Workloads, "workload", nil, "move all the volumes of the workload `NAMESPACE/NAME` (repeatable)")
	flags.StringSliceVar(&asked.Claims, "claim", nil, "move the claim `NAMESPACE/NAME`, which needs no workload (repeatable)")
	flags.BoolVar(&asked.All, "all", false, "move all that must move in one cluster")
	flags.StringVar(&asked.To, "to", "", "the new machine `SERIES`, such as n4")
	flags.StringVar(&asked.Zone, "zone", "", "in place of --to: keep the disks' type, and copy them to this `ZONE`")
	flags.StringVar(&asked.Class, "class", "", "give the new disks your StorageClass of this `NAME`")
}
