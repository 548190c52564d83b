package job

import (
	"context"
	"errors"
	"time"

	"github.com/fleetaudit/fleetaudit/report/archive"
)

// deliveryPatience is how long later runs keep trying to deliver one that was left behind.
const deliveryPatience = 3 * 24 * time.Hour

// publishUnmerged publishes the runs that began before this one, and whose tasks never got to it.
// A failure here does not fail this run.
func (j *job) publishUnmerged(ctx context.Context, began time.Time) {
	// Without a deadline nothing says how long a run may last, and the start of the next has to do.
	longestRun := time.Duration(j.cfg.Task.MaxRetries+1) * j.cfg.Timeouts.Run
	runs, err := j.archive.Unmerged(ctx)
	for _, tasks := range runs {
		age := began.Sub(tasks.StartedAt)
		if age <= longestRun {
			continue
		}
		done := age > longestRun+deliveryPatience
		// Another scope's parts would be judged by the wrong settings.
		if j.sharesScope(tasks) {
			j.log.Warn("publishing an earlier run that was never merged", "run", tasks.RunID)
			failure := j.publishLeftover(ctx, tasks)
			err, done = errors.Join(err, failure), done || failure == nil
		}
		if done {
			err = errors.Join(err, j.archive.EndTasks(ctx, tasks.RunID))
		}
	}
	if err != nil {
		j.log.Warn("could not publish the earlier runs that were never merged", "error", err)
	}
}

func (j *job) publishLeftover(ctx context.Context, tasks archive.Tasks) error {
	r, err := j.archive.Load(ctx, tasks.RunID)
	if err != nil {
		return err
	}
	if r != nil {
		return j.deliver(ctx, r, true)
	}
	outcome, err := j.merge(ctx, tasks)
	if err != nil {
		return err
	}
	_, err = j.publish(ctx, outcome)
	return err
}
