package main

import (
	"context"

	"github.com/fleetaudit/fleetaudit/cmd/fleetaudit/job"
	"github.com/fleetaudit/fleetaudit/config"
)

func (a *app) addGuard(env job.Env) {
	var dir, engine string
	command := a.add("guard", "Print the admission policies that keep each disk off the machines that cannot attach it",
		func(ctx context.Context, cfg *config.Config, _ []string) error {
			return job.Guard(ctx, cfg, env, dir, engine)
		})
	command.Flags().StringVar(&dir, "dir", "", "write a Kustomize folder for each cluster, as `DIR`/PROJECT/LOCATION/CLUSTER")
	command.Flags().StringVar(&engine, "engine", "", "write them for this `ENGINE`: kubernetes or kyverno (default: what the cluster can run)")
}
