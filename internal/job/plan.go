package job

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var machineType = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)

// Plan prints what would break if the pools had another machine type. It publishes nothing.
func Plan(ctx context.Context, cfg *config.Config, env Env, to string, pools []string, beside bool) error {
	plan := change.MachineTypes{To: strings.ToLower(strings.TrimSpace(to)), Beside: beside}
	if !machineType.MatchString(plan.To) {
		return usagef("--to: %q is not a machine type such as n4-standard-4, or a series such as n4", to)
	}
	for _, pool := range pools {
		plan.Pools = append(plan.Pools, strings.TrimSpace(pool))
	}
	j, err := newJob(ctx, alone(cfg), env, nil)
	if err != nil {
		return err
	}
	run := attempt{id: cmp.Or(cfg.RunID, newRunID()), started: time.Now().UTC()}
	j.auditor = j.auditor.ForPlan()
	records, err := collect(ctx, j, "", func(view audit.View) *audit.Plan { return j.auditor.Plan(view, plan) })
	if err != nil {
		return err
	}
	outcome := j.stamp(records.Conclude(), run)
	j.suppress(outcome)
	r := outcome.Result
	audit.BlockPlan(r.Plan, gated(r))
	for _, pool := range plan.Pools {
		if r.Run.Complete && !outcome.NothingRead && !moves(r.Plan, pool) {
			return usagef("--pool: no cluster in scope has a pool %q", pool)
		}
	}
	return j.finish(r, readFailure(ctx, outcome))
}

// alone returns the settings for a command that reads the whole scope by itself, even as one of several tasks.
func alone(cfg *config.Config) *config.Config {
	single := *cfg
	single.Task = config.Task{Count: 1}
	return &single
}

func readFailure(ctx context.Context, outcome *audit.Outcome) error {
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case outcome.NothingRead:
		return errNothingRead
	}
	return nil
}

func moves(plan *result.Plan, pool string) bool {
	return slices.ContainsFunc(plan.Clusters, func(cluster result.ClusterPlan) bool {
		return slices.ContainsFunc(cluster.Moves, func(move result.PoolMove) bool { return move.Pool == pool })
	})
}
