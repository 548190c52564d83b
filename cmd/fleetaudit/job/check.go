package job

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/internal/history"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report"
	"github.com/fleetaudit/fleetaudit/report/archive"
)

// Check lays a change over the fleet, and prints what it adds or makes worse. It publishes nothing.
func Check(ctx context.Context, cfg *config.Config, env Env, flags ChangeFlags) error {
	run := attempt{id: cmp.Or(cfg.RunID, newRunID()), started: time.Now().UTC()}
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
	j := &job{Env: env, cfg: cfg}
	nothing := &audit.Outcome{Result: &result.Result{SchemaVersion: result.SchemaVersion, Run: result.Run{AsOf: run.started, Complete: true}}}
	before, after := nothing, nothing
	var failure error
	// A change with no bearing on a cluster that exists needs no credentials.
	var trial *audit.Trial
	switch {
	case edits.BearsOn(result.Place{}):
		if j, err = newJob(ctx, scopeFor(edits, cfg), env, nil); err != nil {
			return err
		}
		j.auditor = j.auditor.ForChange()
		if trial, err = collect(ctx, j, "", func(view audit.View) *audit.Trial { return j.auditor.Try(view, edits) }); err != nil {
			return err
		}
	case len(edits.NewClusters) > 0:
		if j.auditor, err = newAuditor(cfg); err != nil {
			return err
		}
		j.auditor = j.auditor.ForChange()
		trial = j.auditor.Try(audit.View{Now: run.started}, edits)
	}
	if trial != nil {
		empty := edits.Empty(j.auditor.Sources())
		for _, cluster := range empty {
			trial.AddCluster(cluster)
		}
		before, after = trial.Conclude()
		forget(after.Result, empty)
		failure = readFailure(ctx, after)
	}
	if err := poolsExist(move, before.Result); err != nil && failure == nil {
		return err
	}
	r := j.judgeChange(edits, before, j.stamp(after, run))
	r.Change.Passed = r.Change.Passed && failure == nil
	hide.result(r)
	if err := errors.Join(failure, unlessClosed(j.printCheck(r))); err != nil {
		return err
	}
	if reason := whyFails(r); reason != "" {
		return checkFailed(reason)
	}
	return nil
}

// forget takes the clusters that do not exist yet off the list of those that were read.
func forget(r *result.Result, clusters []*inventory.Cluster) {
	for _, cluster := range clusters {
		place := result.Place{Project: cluster.Key.Project, Location: cluster.Key.Location, Cluster: cluster.Key.Name}
		r.Clusters = slices.DeleteFunc(r.Clusters, func(c result.Cluster) bool { return c.Place == place })
		r.Coverage = slices.DeleteFunc(r.Coverage, func(row result.Coverage) bool { return row.Place == place && !row.Gap })
		r.Summary.Clusters--
	}
}

// checkFailed is ErrFailOn for a command that fails with no flag.
type checkFailed string

func (e checkFailed) Error() string        { return "the change does not pass: " + string(e) }
func (e checkFailed) Is(target error) bool { return target == ErrFailOn }

func whyFails(r *result.Result) string {
	if reason := atLeast(r.Change.FailOn, r); reason != "" || len(r.Change.Unknown) == 0 {
		return reason
	}
	return "a part of it could not be judged"
}

// judgeChange returns the result of check.
func (j *job) judgeChange(edits *change.Edits, before, after *audit.Outcome) *result.Result {
	full := after.Result
	r := &result.Result{
		SchemaVersion: full.SchemaVersion, Run: full.Run, Summary: full.Summary, Coverage: full.Coverage, Clusters: full.Clusters,
		Change: &result.Change{FailOn: leastSeverity(j.cfg.FailOn), Parts: len(edits.Parts), Skipped: edits.Skipped},
	}
	r.Run.Narrowed = true // It does not stand for the fleet's state.
	unknowns := edits.Unknowns()
	if after.Audited != nil {
		diff := history.Diff(before.Result, full, after.Audited)
		added := slices.Concat(diff.Added, diff.Worse)
		slices.SortFunc(added, result.Compare)
		unknowns = slices.Concat(unreadFor(edits, full), unknowns, newUnknowns(edits, before.Result, after, added))
		r.Findings, r.Resolved = edits.Explain(added, before.Result.Volumes), diff.Resolved
	}
	// No annotation is passed on, or a change could let itself through.
	r.Change.Unknown, r.Change.Accepted = j.accept(r.Run, unknowns)
	j.suppress(&audit.Outcome{Result: r})
	r.Notices = slices.Concat(edits.Notices, r.Notices)
	r.Change.Passed = whyFails(r) == ""
	return r
}

// leastSeverity returns the mildest severity among the conditions of --fail-on, or high.
func leastSeverity(conditions []string) result.Severity {
	for _, severity := range slices.Backward(result.Severities) {
		if slices.Contains(conditions, string(severity)) {
			return severity
		}
	}
	return result.High
}

// unreadFor returns why a place that the change is for was not read.
func unreadFor(edits *change.Edits, r *result.Result) []result.Unknown {
	var unknowns []result.Unknown
	told := map[result.Place]bool{}
	for _, row := range r.Coverage {
		if row.Status == result.Failed && !told[row.Place] && edits.BearsOn(row.Place) {
			told[row.Place] = true
			unknowns = append(unknowns, result.Unknown{Place: row.Place, Reason: row.Source + " could not be read: " + row.Reason, Remedy: row.Remedy})
		}
	}
	rest := &result.Result{Coverage: r.Coverage, Clusters: slices.DeleteFunc(slices.Clone(r.Clusters), func(c result.Cluster) bool {
		return told[c.Place] || !edits.BearsOn(c.Place)
	})}
	if reason := unreadCluster(rest); reason != "" {
		unknowns = append(unknowns, result.Unknown{Reason: reason, Remedy: "Take a snapshot that holds its Kubernetes objects."})
	}
	return unknowns
}

// newUnknowns returns what the checks could not decide after the change, but could before it, unless it has a finding anyway.
func newUnknowns(edits *change.Edits, before *result.Result, after *audit.Outcome, added []result.Finding) []result.Unknown {
	type subject struct {
		result.Place
		check, name string
	}
	known := map[subject]bool{}
	about := func(place result.Place, kind, namespace, name string) subject {
		return subject{Place: place, name: kind + " " + path.Join(namespace, name)}
	}
	for _, f := range added {
		if f.Severity.AtLeast(result.High) {
			known[about(f.Place, f.Kind, f.Namespace, f.Name)] = true
		}
	}
	var unknowns []result.Unknown
	add := func(u result.Unknown) {
		if key := about(u.Place, u.Kind, u.Namespace, u.Name); !known[key] {
			known[key] = true
			edits.Locate(&u)
			unknowns = append(unknowns, u)
		}
	}
	for _, u := range after.Unjudged {
		add(u)
	}
	for _, row := range before.Coverage {
		known[subject{row.Place, row.Source, row.Subject}] = true
	}
	for _, row := range after.Result.Coverage {
		if row.Gap && row.Status == result.Skipped && !known[subject{row.Place, row.Source, row.Subject}] {
			add(*cmp.Or(row.Undecided, &result.Unknown{Place: row.Place, Name: row.Subject, Reason: row.Reason, Remedy: row.Remedy}))
		}
	}
	return unknowns
}

// accept sets aside what a suppression in the config covers. A read that failed has no name, and stays.
func (j *job) accept(run result.Run, unknowns []result.Unknown) (open, accepted []result.Unknown) {
	asFindings := &result.Result{Run: run}
	for i, u := range unknowns {
		if u.Kind != "" {
			asFindings.Findings = append(asFindings.Findings, result.Finding{
				ID: fmt.Sprint(i), Check: result.UnknownCheck, Place: u.Place, Kind: u.Kind, Namespace: u.Namespace, Name: u.Name, Workload: u.Workload,
			})
		}
	}
	j.suppress(&audit.Outcome{Result: asFindings})
	suppressions := map[string]*result.Suppression{}
	for _, f := range asFindings.Suppressed {
		suppressions[f.ID] = f.Suppression
	}
	open = []result.Unknown{}
	for i, u := range unknowns {
		if u.Suppression = suppressions[fmt.Sprint(i)]; u.Suppression != nil {
			accepted = append(accepted, u)
			continue
		}
		if u.Kind != "" {
			u.Accept = acceptance(u)
		}
		open = append(open, u)
	}
	return open, accepted
}

// acceptance returns the entry of the config's suppressions that accepts something unknown.
func acceptance(u result.Unknown) string {
	entry := "{check: " + result.UnknownCheck
	for _, field := range [][2]string{{"namespace", u.Namespace}, {"name", u.Name}} {
		if field[1] != "" {
			entry += fmt.Sprintf(", %s: %q", field[0], field[1])
		}
	}
	return "suppressions: [" + entry + `, reason: "…"}]`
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
