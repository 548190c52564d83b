package job

import (
	"context"
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// read streams the fleet through the auditor.
func (j *job) read(ctx context.Context) (*audit.Records, error) {
	return collect(ctx, j, j.auditor.Begin)
}

// collect streams the fleet into what begin returns.
func collect[C audit.Collector](ctx context.Context, j *job, begin func(audit.View) C) (records C, err error) {
	if limit := j.cfg.Timeouts.Run; limit > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("the run reached its deadline of %s (timeouts.run)", limit))
		defer cancel()
	}
	reader, err := j.openReader(ctx)
	if err != nil {
		return records, err
	}
	view := audit.View{Now: reader.Now().UTC(), Namespaces: reader.Namespaces()}
	records, progress := begin(view), j.newProgress()
	defer progress.end()
	visitor := gcp.Visitor{
		Scope: records.AddScope,
		Project: func(project *inventory.Project, clusters int) {
			records.AddProject(project)
			progress.expect(clusters)
			j.logFailure(project.ID, project.Reads)
		},
		Cluster: func(cluster *inventory.Cluster) {
			records.AddCluster(cluster)
			progress.done(cluster.Key)
			j.logFailure(cluster.Key.String(), cluster.Reads)
		},
	}
	// Plan and check judge configuration, in which no two APIs can disagree.
	if audited, ok := any(records).(interface {
		Suspects(*inventory.Cluster) []inventory.Suspect
	}); ok {
		visitor.Suspects = audited.Suspects
	}
	return records, classify(reader.Walk(ctx, visitor))
}

// logFailure logs why the first failed read of a project or cluster did. The result's coverage has them all.
func (j *job) logFailure(subject string, reads inventory.Reads) {
	failed := slices.DeleteFunc(slices.Clone(reads), func(read inventory.Read) bool { return read.State != inventory.Failed })
	if len(failed) > 0 && !j.showsBar() {
		j.log.Warn("read failed", "subject", subject, "sources", len(failed), "reason", failed[0].Reason)
	}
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
