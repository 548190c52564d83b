package job

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report"
	"github.com/fleetaudit/fleetaudit/report/archive"
)

// Check lays a change over the fleet, and prints what it adds or makes worse. It publishes nothing.
func Check(ctx context.Context, cfg *config.Config, env Env, flags ChangeFlags) error {
	move, err := machineTypes(flags.To, flags.Pools, flags.Beside)
	if err != nil {
		return err
	}
	edits, err := readChange(flags, move, cfg, env)
	if err != nil {
		return err
	}
	hide := newRedactor(edits.Secrets)
	env.Stderr = hide.log(env.Stderr)
	j, gate, err := readFleet(ctx, cfg, env, edits)
	if err != nil {
		return err
	}
	outcome := j.stamp(gate.Conclude(audit.Policy{FailOn: leastSeverity(cfg.FailOn), Suppressions: j.suppressions()}), j.attempt)
	r := outcome.Result
	var failure error
	if edits.BearsOn(result.Place{}) {
		failure = readFailure(ctx, outcome)
	}
	if err := poolsExist(move, r); err != nil && failure == nil {
		return err
	}
	r.NodePools, r.Change.Passed = nil, r.Change.Passed && failure == nil
	hide.result(r)
	if err := errors.Join(failure, unlessClosed(j.printCheck(r))); err != nil || r.Change.Passed {
		return err
	}
	return checkFailed(cmp.Or(atLeast(r.Change.FailOn, r), "a part of it could not be judged"))
}

// readFleet reads the clusters that the change bears on. One that bears on none that exists needs no credentials.
func readFleet(ctx context.Context, cfg *config.Config, env Env, edits *change.Edits) (j *job, gate *audit.Gate, err error) {
	begin := func(view audit.View) *audit.Gate { return j.auditor.Gate(view, edits, cfg.Target.To) }
	if !edits.BearsOn(result.Place{}) {
		if j, err = setUp(ctx, cfg, env, nil); err != nil {
			return nil, nil, err
		}
		j.auditor = j.auditor.ForGate()
		return j, begin(audit.View{Now: j.attempt.started}), nil
	}
	if j, err = newJob(ctx, scopeFor(edits, cfg), env); err != nil {
		return nil, nil, err
	}
	j.auditor = j.auditor.ForGate()
	gate, err = collect(ctx, j, begin)
	return j, gate, err
}

// checkFailed is ErrFailOn for a command that fails with no flag.
type checkFailed string

func (e checkFailed) Error() string        { return "the change does not pass: " + string(e) }
func (e checkFailed) Is(target error) bool { return target == ErrFailOn }

// leastSeverity returns the mildest severity among the conditions of --fail-on, or high.
func leastSeverity(conditions []string) result.Severity {
	for _, severity := range slices.Backward(result.Severities) {
		if slices.Contains(conditions, string(severity)) {
			return severity
		}
	}
	return result.High
}

func (j *job) printCheck(r *result.Result) error {
	sarif := func(w io.Writer, r *result.Result) error {
		var rules []report.Rule
		for _, check := range audit.Checks() {
			rules = append(rules, report.Rule{ID: check.ID, Title: check.Title, Doc: check.Doc})
		}
		return report.SARIF(w, r, rules)
	}
	write := map[string]func(io.Writer, *result.Result) error{
		"text": report.CheckText, "markdown": report.CheckMarkdown, "json": archive.WriteJSON, "sarif": sarif,
	}[j.cfg.Format]
	out := bufio.NewWriter(j.Stdout)
	return errors.Join(write(out, r), out.Flush())
}
