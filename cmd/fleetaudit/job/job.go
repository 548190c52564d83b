// Package job is one run: read, audit, confirm suspects, merge tasks, compare with the last run, suppress, publish.
package job

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"strings"
	"syscall"
	"time"

	"golang.org/x/oauth2"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report"
	"github.com/fleetaudit/fleetaudit/report/archive"
)

// Env is what a command gets from its process.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal is set when a person is watching Stderr.
	Terminal bool
	Version  string
}

// UsageError is a wrong flag, setting or input file.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

func usagef(format string, args ...any) error { return &UsageError{fmt.Errorf(format, args...)} }

var (
	errNothingRead = errors.New("nothing in scope could be read")
	errInterrupted = errors.New("the run was interrupted")
)

// job holds what the steps of a run share.
type job struct {
	Env
	cfg     *config.Config
	log     *slog.Logger
	auditor *audit.Auditor
	attempt attempt
	// saveTo is the folder in which what is read is also saved, as a snapshot.
	saveTo string
	// files is the demo's snapshot.
	files fs.FS
	// firstNight is what the demo is compared with.
	firstNight *result.Result
	tokens     oauth2.TokenSource
	// archive is nil without --out.
	archive *archive.Archive
	// reportsAt is the folder of the reports, once they are written.
	reportsAt string
	// report is what every format of the run's result is written from.
	report *report.Report
}

// attempt names a run, and says when it began.
type attempt struct {
	id      string
	started time.Time
}

// Run audits the fleet and publishes the result. When ctx ends, it publishes what it has audited by then.
func Run(ctx context.Context, cfg *config.Config, env Env) error {
	if err := cfg.Email.CanSend(); err != nil {
		return &UsageError{err}
	}
	j, err := newJob(ctx, cfg, env)
	if err != nil {
		return err
	}
	return j.run(ctx)
}

func (j *job) run(ctx context.Context) (err error) {
	if j.cfg.Task.Count > 1 && (j.cfg.Out == "" || j.cfg.RunID == "") {
		return usagef("several tasks need a shared --out and --run-id, where they meet")
	}
	publishing, stop := withGrace(ctx)
	defer stop()
	if j.cfg.Out != "" {
		if j.archive, err = archive.Open(publishing, j.cfg.Out, j.archiveOptions()); err != nil {
			return &UsageError{err}
		}
		defer func() { err = errors.Join(err, j.archive.Close()) }()
	}
	if stored := j.stored(publishing, j.attempt.id); stored != nil {
		if err := j.checkRetry(ctx, stored); err != nil {
			return err
		}
		return j.redeliver(publishing, stored)
	}
	if j.cfg.Task.Count > 1 {
		return j.runShare(ctx, publishing)
	}
	if j.archive != nil {
		j.publishUnmerged(ctx, j.attempt.started)
	}

	records, err := j.read(ctx)
	if err != nil {
		return err
	}
	interrupted := ctx.Err() != nil
	outcome := j.stamp(records.Conclude(), j.attempt)
	var failure error
	switch r := outcome.Result; {
	case interrupted && !r.Run.Complete:
		failure = errInterrupted
		markPartial(r, j.interruptedSuffix())
	case outcome.NothingRead:
		failure = errNothingRead
		markPartial(r, unreadSuffix)
	}
	r, err := j.publish(publishing, outcome)
	return j.finish(r, errors.Join(failure, err))
}

// markPartial gives a partial result an id of its own, so that it does not block the full result of the run's next attempt.
func markPartial(r *result.Result, suffix string) {
	r.Run.ID, r.Run.Interrupts = r.Run.ID+"-"+suffix, r.Run.ID
}

const unreadSuffix = "unread"

func (j *job) interruptedSuffix() string {
	return strings.TrimSuffix(fmt.Sprint("interrupted-", j.cfg.Task.Attempt), "-0")
}

// stamp gives an outcome its run's id and times.
func (j *job) stamp(outcome *audit.Outcome, run attempt) *audit.Outcome {
	info := &outcome.Result.Run
	info.ID, info.StartedAt, info.FinishedAt, info.Version = run.id, run.started, time.Now().UTC(), j.Version
	return outcome
}

// finish prints the result, and turns it into the command's error.
func (j *job) finish(r *result.Result, failure error) error {
	if err := errors.Join(failure, unlessClosed(j.print(r))); err != nil {
		return err
	}
	return gate(j.cfg.FailOn, r)
}

// unlessClosed drops the error of writing to a pipe whose reader has had enough, so that the exit status stays the gate's.
func unlessClosed(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

// grace is how long publishing may go on after a signal. Cloud Run kills a task 10 seconds after SIGTERM.
const grace = 9 * time.Second

// withGrace returns a context that outlives ctx by the grace period.
func withGrace(ctx context.Context) (context.Context, func()) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return extended, func() {
		unwatch()
		cancel()
	}
}

func newRunID() string {
	return time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}
