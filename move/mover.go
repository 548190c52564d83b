package move

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

// Mover runs the verbs of a plan.
type Mover struct {
	Cluster Cluster
	Cloud   Cloud
	// Shell runs a hook.
	Shell func(ctx context.Context, hook Hook) error
	// Confirm asks the person. It is nil when they have said yes beforehand.
	Confirm func() bool
	Out     io.Writer
	// Identity tells this mover from every other.
	Identity string
	// Timeout bounds one wait or hook. Parallel is how many moves are under way at once.
	Timeout  time.Duration
	Parallel int
}

// task is one move of a run.
type task struct {
	request Request
	review  Review
	// outcome is empty until it has begun.
	outcome   string
	downtimes []Downtime
	err       error
}

// Run does a verb for each of the plan's moves. When stopping ends, no more work begins, and what is under way goes on to a safe point.
func (mover *Mover) Run(ctx, stopping context.Context, plan *moveplan.Plan, options Options) error {
	out := &output{to: mover.Out, many: len(plan.Moves) > 1}
	tasks := make([]*task, len(plan.Moves))
	var looking errgroup.Group
	looking.SetLimit(atOnce)
	for i := range plan.Moves {
		tasks[i] = &task{request: Request{Options: options, Plan: plan, Move: &plan.Moves[i]}}
		looking.Go(func() error { return mover.look(stopping, tasks[i], out) })
	}
	if err := looking.Wait(); err != nil {
		return err
	}
	// With a slip in --leave, finish would delete the very disks that were to be kept.
	for _, claim := range slices.Concat(options.Restore, options.Leave) {
		if !slices.ContainsFunc(tasks, func(t *task) bool { return slices.Contains(t.review.Names, claim) }) {
			return fmt.Errorf("%q is not NAMESPACE/NAME of a claim in this runbook", claim)
		}
	}
	if out.reviews(plan, options.Verb, tasks); options.Verb == Status {
		return nil
	}
	todo := filter(tasks, func(t *task) bool { return t.review.Pointless == "" })
	if err := refusal(tasks); err != nil || len(todo) == 0 {
		return err
	}
	if mover.Confirm != nil && slices.ContainsFunc(todo, func(t *task) bool { return t.review.Changes }) && !mover.Confirm() {
		return errors.New("not confirmed. Nothing was changed")
	}
	err := mover.runAll(ctx, stopping, todo, out)
	out.table(tasks)
	return err
}

// refusal keeps a run from beginning while anything is in the way of any of its moves.
func refusal(tasks []*task) error {
	var errs []error
	for _, t := range tasks {
		if len(t.review.Blockers) > 0 {
			errs = append(errs, fmt.Errorf("%s: %w", t.review.Subject, Blocked{t.review.Blockers}))
		}
	}
	if len(errs) > 0 && len(tasks) > 1 {
		errs = append(errs, errors.New("nothing was changed. To go on with the others, add --skip with each of these"))
	}
	if len(tasks) > 0 && !slices.ContainsFunc(tasks, func(t *task) bool { return !t.review.Refused }) {
		errs = append(errs, errors.New(tasks[0].review.Pointless))
	}
	return errors.Join(errs...)
}

func (mover *Mover) look(ctx context.Context, t *task, out *output) error {
	r := &run{Mover: mover, say: out.sayer(t.request.Move.Subject)}
	for again := true; ; {
		if review, err := observe(ctx, mover, t.request, Look); err != nil {
			if err := r.endure(ctx, err); err != nil {
				return fmt.Errorf("%s: %w", t.request.Move.Subject, err)
			}
		} else if len(review.Blockers) > 0 && again {
			again = false // As in a run, a blocker must be seen twice.
		} else {
			t.review, t.request.Agreed = review, review.Consequences
			return nil
		}
	}
}

func (mover *Mover) runAll(ctx, stopping context.Context, tasks []*task, out *output) error {
	stopping, stop := context.WithCancel(stopping)
	defer stop()
	var running errgroup.Group
	running.SetLimit(max(mover.Parallel, 1))
	for i, t := range tasks {
		running.Go(func() error {
			if stopping.Err() == nil {
				if t.err = mover.runOne(ctx, stopping, t, out, i >= mover.Parallel); t.err != nil {
					stop()
				}
				out.progress(t, len(tasks))
			}
			return nil
		})
	}
	_ = running.Wait() // Each task holds its own error.
	var errs []error
	for _, t := range tasks {
		if t.err != nil && !errors.Is(t.err, errStopped) {
			errs = append(errs, fmt.Errorf("%s: %w", t.review.Subject, t.err))
		}
	}
	if len(errs) == 0 && slices.ContainsFunc(tasks, func(t *task) bool { return t.outcome == "" || t.err != nil }) {
		return errors.New("interrupted at a safe point. Run the same command to go on")
	}
	return errors.Join(errs...)
}

func (mover *Mover) runOne(ctx, stopping context.Context, t *task, out *output, late bool) error {
	subject := t.request.Move.Subject
	r := &run{
		Mover: mover, say: out.sayer(subject), stopping: stopping,
		lease: &lease{cluster: mover.Cluster, key: Key{leases, recordsNamespace, recordName(subject)}, holder: mover.Identity},
	}
	t.outcome = "failed"
	if late && mover.Confirm == nil {
		// Nobody read the first review, and hours may have passed.
		agreed := t.request.Agreed
		if err := mover.look(ctx, t, out); err != nil {
			return err
		}
		for _, c := range filter(t.request.Agreed, func(c Consequence) bool { return !slices.Contains(agreed, c) }) {
			r.say("%s", c)
		}
	}
	r.request = t.request
	err := r.locked(ctx)
	t.downtimes = r.downtimes
	// The review is for the last words only, so a failure to make it must not hide how the run went.
	if review, unread := observe(ctx, mover, t.request, Look); unread == nil {
		t.review = review
	} else {
		t.review.Next = "Done. Run status for what is next."
	}
	switch {
	case err == nil:
		t.outcome = "done"
		out.ending(t)
	case errors.Is(err, errStopped):
		t.outcome = "stopped"
	case r.down:
		err = fmt.Errorf("%w\nIts pods may be down. Run %s again to go on, or status for the ways back", err, t.request.Verb)
	}
	return err
}

// locked drives the move while it has the lease.
func (r *run) locked(ctx context.Context) error {
	for err := r.lease.acquire(r.stopping, r.say); err != nil; err = r.lease.acquire(r.stopping, r.say) {
		if r.stopping.Err() != nil {
			r.lease.release(ctx)
			return errStopped
		} else if err = r.endure(ctx, err); err != nil {
			r.lease.release(ctx)
			return err
		}
	}
	ctx, lost := context.WithCancelCause(ctx)
	var keeping sync.WaitGroup
	keeping.Go(func() { r.lease.keep(ctx, lost) })
	err := r.drive(ctx)
	lost(nil)
	keeping.Wait()
	r.lease.release(ctx)
	return err
}

// Select returns the plan with only some of its moves, or without some. Each name is NAMESPACE, NAMESPACE/NAME or NAMESPACE/KIND/NAME.
func Select(plan *moveplan.Plan, only, skip []string) (*moveplan.Plan, error) {
	matches := func(m moveplan.Move) func(string) bool {
		parts := strings.Split(m.Subject, "/")
		return func(name string) bool {
			return name == parts[0] || name == parts[0]+"/"+parts[2] || strings.EqualFold(name, m.Subject)
		}
	}
	for _, name := range slices.Concat(only, skip) {
		if !slices.ContainsFunc(plan.Moves, func(m moveplan.Move) bool { return matches(m)(name) }) {
			return nil, fmt.Errorf("the runbook has no move of %s", name)
		}
	}
	selected := *plan
	selected.Moves = filter(plan.Moves, func(m moveplan.Move) bool {
		return (len(only) == 0 || slices.ContainsFunc(only, matches(m))) && !slices.ContainsFunc(skip, matches(m))
	})
	return &selected, nil
}
