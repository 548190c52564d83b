package job

import (
	"context"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/config"
)

// Plan prints what would break if the pools had other machine types, and the steps that get them there. It publishes nothing.
func Plan(ctx context.Context, cfg *config.Config, env Env, to, pools []string, beside bool) error {
	plan, err := machineTypes(to, pools, beside)
	if err != nil {
		return err
	}
	j, err := newJob(ctx, alone(cfg), env)
	if err != nil {
		return err
	}
	j.auditor = j.auditor.ForPlan()
	records, err := collect(ctx, j, func(view audit.View) *audit.Plan { return j.auditor.Plan(view, plan) })
	if err != nil {
		return err
	}
	outcome := j.stamp(records.Conclude(), j.attempt)
	j.suppress(outcome)
	r := outcome.Result
	audit.BlockPlan(r.Plan, gated(r))
	if err := poolsExist(plan, r); err != nil && !outcome.NothingRead {
		return err
	}
	return j.finish(r, readFailure(ctx, outcome))
}
