package job

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/report/archive"
)

// taskOf gives each project a task, whatever other projects there are.
func taskOf(project string, count int) int {
	sum := sha256.Sum256([]byte(project))
	return int(binary.BigEndian.Uint32(sum[:]) % uint32(count))
}

// runShare audits this task's projects. Whichever task finds all the parts there, and claims the run first, publishes it.
func (j *job) runShare(ctx, publishing context.Context) error {
	run, task := j.attempt, j.cfg.Task
	tasks, err := j.archive.BeginTasks(publishing, archive.Tasks{
		RunID: run.id, Count: task.Count, StartedAt: run.started, Scope: j.settingsKey(), Input: j.input(),
	})
	if err != nil {
		return err
	}
	if !j.sharesScope(tasks) {
		return j.errOtherScope(run.id)
	}
	if tasks.Count != task.Count { // Its share would overlap the others'.
		return usagef("run %q was begun with %d tasks, not %d: give all its tasks the same count, or use a new run id", run.id, tasks.Count, task.Count)
	}
	if task.Index == 0 {
		j.publishUnmerged(ctx, tasks.StartedAt)
	}
	parts, err := j.archive.Parts(publishing, run.id)
	if err != nil {
		return err
	}
	var interrupted error
	if !parts[task.Index] {
		records, err := j.read(ctx)
		if err != nil {
			return err
		}
		if ctx.Err() != nil {
			interrupted = errInterrupted
		}
		// An interrupted task leaves what it has. On its last attempt that is all there will be.
		final := interrupted == nil || task.Attempt >= task.MaxRetries
		if err := j.archive.PutPart(publishing, run.id, task.Index, final, records.Encode); err != nil {
			return err
		}
		if parts, err = j.archive.Parts(publishing, run.id); err != nil {
			return err
		}
	}
	for index := range task.Count {
		if !parts[index] {
			j.log.Info("part stored; another task will merge the run", "run", run.id, "task", task.Index)
			return interrupted
		}
	}
	if mine, err := j.archive.Claim(publishing, run.id, task.Index); err != nil || !mine {
		return errors.Join(interrupted, err)
	}
	outcome, err := j.merge(publishing, tasks)
	if err != nil {
		return err
	}
	r, err := j.publish(publishing, outcome)
	if outcome.NothingRead {
		err = errors.Join(err, errNothingRead) // The parts stay, so that a retry fails too.
	}
	return j.finish(r, errors.Join(interrupted, j.endTasks(publishing, run.id, err)))
}

// merge concludes a run from its parts. A task that left none, or a damaged one, becomes a gap.
func (j *job) merge(ctx context.Context, tasks archive.Tasks) (*audit.Outcome, error) {
	records := j.auditor.Begin(audit.View{})
	var lost inventory.Scope
	lose := func(index int, reason, remedy string) {
		lost.Reads = append(lost.Reads, inventory.Read{
			Source: inventory.Projects, State: inventory.Failed, Subject: fmt.Sprintf("task %d", index), Reason: reason, Remedy: remedy,
		})
	}
	for index := range tasks.Count {
		switch err := j.archive.ReadPart(ctx, tasks.RunID, index, records.Merge); {
		case errors.Is(err, fs.ErrNotExist):
			lose(index, "the task failed for good", "Look at that task's logs. It may need more memory or time.")
		case errors.Is(err, archive.ErrSetAside):
			lose(index, "what the task stored is damaged", "It is kept under unreadable/. The next run reads these projects again.")
		case err != nil:
			return nil, fmt.Errorf("reading the part of task %d: %w", index, err)
		}
	}
	records.AddScope(lost)
	if len(lost.Reads) == 0 {
		records.CheckNames(j.cfg.Clusters)
	}
	outcome := j.stamp(records.Conclude(), attempt{id: tasks.RunID, started: tasks.StartedAt})
	if run := &outcome.Result.Run; run.AsOf.IsZero() {
		run.AsOf = tasks.StartedAt
	}
	if outcome.NothingRead {
		markPartial(outcome.Result, unreadSuffix)
	}
	return outcome, nil
}

// endTasks clears a run's parts away once it is delivered. Until then, the next run will try again.
func (j *job) endTasks(ctx context.Context, runID string, failure error) error {
	if failure != nil {
		return failure
	}
	return j.archive.EndTasks(ctx, runID)
}
