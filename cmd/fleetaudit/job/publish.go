package job

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report"
	"github.com/fleetaudit/fleetaudit/report/archive"
	"github.com/fleetaudit/fleetaudit/report/chat"
	"github.com/fleetaudit/fleetaudit/report/mail"
	"github.com/fleetaudit/fleetaudit/report/warehouse"
)

// publish compares the result with the last one, stores it, and delivers it. It returns the result
// that was delivered, which is another attempt's if that stored one first.
func (j *job) publish(ctx context.Context, outcome *audit.Outcome) (*result.Result, error) {
	r := outcome.Result
	err := j.compare(ctx, outcome)
	r.Notices = append(r.Notices, j.mailOptions(r.Run).Notices(r)...)
	if err != nil || j.archive == nil {
		return r, errors.Join(err, j.deliver(ctx, r, false))
	}
	created, err := j.archive.Store(ctx, r)
	if err == nil && !created {
		var first *result.Result
		first, err = j.archive.Load(ctx, r.Run.ID)
		if first != nil && first.Run.Scope.Key != "" && first.Run.Scope.BaseKey() != r.Run.Scope.BaseKey() {
			return r, j.errOtherScope(r.Run.ID)
		}
		r = cmp.Or(first, r)
	}
	if err != nil {
		err = fmt.Errorf("storing the result: %w", err)
	}
	return r, errors.Join(err, j.deliver(ctx, r, true))
}

// stored returns the result that an earlier attempt of the run left, if it can be had.
func (j *job) stored(ctx context.Context, runID string) *result.Result {
	if j.archive == nil {
		return nil
	}
	r, err := j.archive.Load(ctx, runID)
	if err != nil {
		j.log.Warn("could not look for an earlier attempt's result", "run", runID, "error", err)
		return nil
	}
	return r
}

// redeliver delivers a stored result again, to the destinations that do not have it yet.
func (j *job) redeliver(ctx context.Context, r *result.Result) error {
	j.log.Warn("this run id has a stored result, which is delivered without a new audit", "run", r.Run.ID)
	if j.cfg.Task.Count <= 1 {
		return j.finish(r, j.deliver(ctx, r, true))
	}
	if mine, err := j.archive.Claim(ctx, r.Run.ID, j.cfg.Task.Index); err != nil || !mine {
		return err
	}
	return j.finish(r, j.endTasks(ctx, r.Run.ID, j.deliver(ctx, r, true)))
}

// deliver writes to all destinations at once, so that one that fails or hangs costs no other its result.
func (j *job) deliver(ctx context.Context, r *result.Result, withFiles bool) error {
	if r.Run.Scope.Outdated {
		j.log.Warn("this snapshot is older than what --out holds, so it is not published", "run", r.Run.ID)
		return nil
	}
	j.announce(r)
	destinations := []struct {
		name   string
		wanted bool
		write  func() error
	}{
		{j.cfg.Out, withFiles, func() error { return j.writeFiles(ctx, r) }},
		{"BigQuery", j.cfg.BigQuery.Dataset != "", func() error { return warehouse.Publish(ctx, j.warehouseOptions(), r) }},
		{"email", j.cfg.Email.Mails(), func() error { return mail.Send(ctx, j.mailOptions(r.Run), r, j.ledger(r.Run)) }},
		{"chat", j.cfg.Chat.WebhookURL != "", func() error { return chat.Send(ctx, j.chatOptions(r.Run), r, j.ledger(r.Run)) }},
	}
	failures := make([]error, len(destinations))
	var group sync.WaitGroup
	for i, destination := range destinations {
		if !destination.wanted {
			continue
		}
		group.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					failures[i] = fmt.Errorf("%s: fleetaudit failed here: %v", destination.name, cause)
				}
			}()
			failures[i] = destination.write()
		})
	}
	group.Wait()
	return errors.Join(failures...)
}

func (j *job) writeFiles(ctx context.Context, r *result.Result) error {
	err := j.archive.Publish(ctx, j.reportOf(r))
	if err == nil {
		j.reportsAt = j.archive.Location(r.Run)
	}
	return err
}

func (j *job) reportOf(r *result.Result) *report.Report {
	if j.report == nil || j.report.Result != r {
		j.report = report.Of(r)
	}
	return j.report
}

// announce logs the line that the deployment's alerts match. It comes before any delivery, which may hang.
func (j *job) announce(r *result.Result) {
	var newCritical, newOutages int
	for i := range r.Findings {
		f := &r.Findings[i]
		if f.IsNews() && f.Severity == result.Critical {
			newCritical++
		}
		if f.IsNews() && f.BrokenNow {
			newOutages++
		}
	}
	j.log.Info("run published", "run", r.Run.ID, "verdict", j.reportOf(r).Verdict(), "findings", len(r.Findings),
		"new_critical", newCritical, "new_outages", newOutages, "complete", r.Run.Complete)
}

func (j *job) print(r *result.Result) error {
	out := bufio.NewWriter(j.Stdout)
	if j.cfg.Format == "json" {
		return errors.Join(archive.WriteJSON(out, r), out.Flush())
	}
	write := map[string]func(io.Writer, *report.Report) error{"text": j.writeText, "markdown": report.Markdown, "csv": report.CSV}[j.cfg.Format]
	return errors.Join(write(out, j.reportOf(r)), out.Flush())
}

func (j *job) writeText(w io.Writer, r *report.Report) error {
	if j.input() == result.Demo {
		return report.Tour(w, r)
	}
	if err := report.Text(w, r); err != nil || j.reportsAt == "" {
		return err
	}
	_, err := fmt.Fprintf(w, "The whole report is in %sreport.html.\n", j.reportsAt)
	return err
}
