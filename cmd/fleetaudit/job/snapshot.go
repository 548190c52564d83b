package job

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Snapshot saves what a run would read in the folder that cfg.Out names.
func Snapshot(ctx context.Context, cfg *config.Config, env Env) error {
	if cfg.Out == "" || strings.HasPrefix(cfg.Out, "gs://") {
		return usagef("snapshot needs --out DIR, a new or empty local folder")
	}
	j, err := newJob(ctx, alone(cfg), env)
	if err != nil {
		return err
	}
	j.auditor, j.saveTo = j.auditor.ForSnapshot(), cfg.Out
	records, err := j.read(ctx)
	if err != nil {
		return err
	}
	outcome := records.Conclude()
	r, failed := outcome.Result, 0
	for _, row := range r.Coverage {
		if row.Status == result.Failed {
			failed++
		}
	}
	_, err = fmt.Fprintf(env.Stdout, "Saved to %s. Projects: %d. Clusters: %d. Failed reads: %d.\n", cfg.Out, r.Summary.Projects, r.Summary.Clusters, failed)
	return cmp.Or(err, readFailure(ctx, outcome), gate(cfg.FailOn, r))
}
