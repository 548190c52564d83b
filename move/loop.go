package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// mostRepeats is how often one action may succeed before the run takes it that something is undoing it.
	mostRepeats = 6
	// A flaky call is tried for about half a minute, which outlasts a restart of the control plane's front end.
	mostFlaky, mostStale = 7, 20
	atOnce               = 8
	reminder             = time.Minute
)

// errStopped ends a run at a safe point.
var errStopped = errors.New("stopped at a safe point")

// run takes one move to the end of its verb.
type run struct {
	*Mover
	request Request
	lease   *lease
	say     func(format string, args ...any)
	// stopping ends when the run should stop at its next safe point.
	stopping context.Context
	changes  <-chan struct{}

	repeats map[string]int
	// failures counts those in a row.
	failures        int
	said            string
	waitingFor      string
	why             string
	since, reminded time.Time
	downtimes       []Downtime
	// down is set while pods may be down.
	down bool
}

// drive observes, decides and acts until nothing is left.
func (r *run) drive(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r.changes, r.repeats, r.request.Done = r.Cluster.Watch(ctx, r.request.Move.Namespace()), map[string]int{}, map[string]bool{}
	for blocked := false; ; {
		step, err := observe(ctx, r.Mover, r.request, Next)
		if err == nil && step != nil && step.Blockers != nil {
			// Reads at different moments can show a state that never was, so a blocker must be seen twice.
			if blocked {
				return Blocked{step.Blockers}
			}
			blocked = true
			err = sleep(ctx, 200*time.Millisecond)
		} else if blocked = false; err == nil && step == nil {
			return nil
		} else if err == nil {
			err = r.take(ctx, step)
		}
		if err = r.endure(ctx, err); err != nil {
			return err
		}
	}
}

func (r *run) take(ctx context.Context, step *Step) error {
	if r.down = !step.Safe && step.Back == nil && !slices.ContainsFunc(step.Actions, is[Hook]); step.Safe {
		if r.stopping.Err() != nil {
			return errStopped
		}
		// A first snapshot can take an hour, and goes on by itself.
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		if len(step.Actions) == 0 || !is[Write](step.Actions[0]) {
			defer context.AfterFunc(r.stopping, func() { cancel(errStopped) })()
		}
	}
	if err := r.lease.check(ctx); err != nil {
		return err
	}
	if step.Wait != "" {
		r.failures = 0
		return r.wait(ctx, step)
	}
	if step.Say != "" && (r.failures == 0 || step.Say != r.said) {
		r.said = step.Say
		r.say("%s", step.Say)
	}
	if err := r.actAll(ctx, step); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	r.failures, r.waitingFor = 0, ""
	if step.Once != "" {
		r.request.Done[step.Once] = true
	}
	if step.Back != nil {
		r.downtimes = append(r.downtimes, *step.Back)
	}
	for _, action := range step.Actions {
		key := step.Replica + cmp.Or(step.Repeats, fingerprint(action))
		if r.repeats[key]++; r.repeats[key] > mostRepeats && key != step.Replica {
			return fmt.Errorf("something keeps undoing the work: the mover had to %s %d times. Pause it, and run this again",
				cmp.Or(step.Repeats, action.String()), r.repeats[key])
		}
	}
	return nil
}

func is[T Action](action Action) bool {
	_, ok := action.(T)
	return ok
}

// fingerprint is the same for an action that is taken again. It is empty for one that is meant to be.
func fingerprint(action Action) string {
	write, ok := action.(Write)
	if !ok {
		return action.String()
	} else if write.DryRun || write.Method == Patch && write.Kind == configMaps {
		return ""
	}
	return action.String() + strings.NewReplacer(fmt.Sprintf("%q", write.Version), "", fmt.Sprintf("%q", write.UID), "").Replace(string(write.Body))
}

// actAll lets each action end, also if another has failed.
func (r *run) actAll(ctx context.Context, step *Step) error {
	done := make(chan struct{})
	defer close(done)
	if len(step.Actions) > 0 && !is[Write](step.Actions[0]) {
		go func() {
			for began := time.Now(); ; {
				select {
				case <-done:
					return
				case <-time.After(reminder):
					r.say("Still waiting, after %s: %s.", time.Since(began).Round(time.Second), step.Actions[0])
				}
			}
		}()
	}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, action := range step.Actions {
		group.Go(func() error {
			if err := r.act(ctx, action); err != nil {
				return &actionError{action, err}
			}
			return nil
		})
	}
	return group.Wait()
}

type actionError struct {
	action Action
	err    error
}

func (e *actionError) Error() string { return fmt.Sprintf("%s: %v", e.action, e.err) }
func (e *actionError) Unwrap() error { return e.err }

func (r *run) act(ctx context.Context, action Action) error {
	switch a := action.(type) {
	case Write:
		err := r.Cluster.Write(ctx, a)
		if a.passed(err) {
			return nil
		}
		if a.Body = a.Control; a.Control == nil || classify(err) != lasting || a.passed(r.Cluster.Write(ctx, a)) {
			return err
		}
	case Operation:
		return r.Cloud.Do(ctx, a)
	case Hook:
		ctx, cancel := context.WithTimeout(ctx, r.Timeout)
		defer cancel()
		if err := r.Shell(ctx, a); err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("it did not end within the timeout of %s", r.Timeout)
		} else if err != nil {
			return errors.New(err.Error()) // Whatever it was, a hook is not tried again unasked.
		}
	}
	return nil
}

// endure returns nil for an error that is worth another look, once it is time for that.
func (r *run) endure(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	switch r.failures++; classify(err) {
	case busy:
		step := &Step{Wait: "a read to be let through", Why: err.Error(), Poll: true}
		if failed, ok := errors.AsType[*actionError](err); ok {
			step.Wait, step.Why = "leave to "+failed.action.String(), failed.err.Error()
		}
		defer func() { r.failures = 1 }()
		return r.wait(ctx, step)
	case stale:
		if r.failures <= mostStale {
			return sleep(ctx, time.Duration(r.failures-1)*20*time.Millisecond)
		}
	case flaky:
		if r.failures <= mostFlaky {
			r.say("Trying again after: %v", err)
			return sleep(ctx, 125*time.Millisecond<<r.failures)
		}
	}
	return err
}

// wait is one round of a wait. It ends at the next change, and leaves more room between looks as the wait grows long.
func (r *run) wait(ctx context.Context, step *Step) error {
	if r.waitingFor != step.Wait {
		r.waitingFor, r.why, r.since, r.reminded = step.Wait, "", time.Now(), time.Time{}
	}
	waited, text := time.Since(r.since), step.Wait
	if step.Why != "" {
		text += " (" + step.Why + ")"
	}
	switch {
	case waited >= r.Timeout:
		return fmt.Errorf("waited %s for %s", r.Timeout, text)
	case waited < time.Second:
		// Most waits are over at once, and a line for each would bury the rest.
	case r.reminded.IsZero() || step.Why != r.why || time.Since(r.reminded) >= reminder:
		r.why, r.reminded = step.Why, time.Now()
		r.say("Waiting for %s.", text)
	}
	changes, longest := r.changes, min(max(waited, time.Second), 10*time.Second)
	if step.Poll {
		changes, longest = nil, min(max(waited/4, 25*time.Millisecond), 5*time.Second)
	}
	if err := sleep(ctx, min(waited/20, 2*time.Second)); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-changes:
	case <-time.After(longest):
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
