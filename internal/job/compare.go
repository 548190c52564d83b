package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/history"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// sight adds the scope's patterns to what the audit knows about where it looked.
type sight struct {
	*audit.Audited
	scope gcp.Options
}

func (s sight) Asked(f *result.Finding) bool {
	return s.Audited.Asked(f) && s.scope.InScope(inventory.ClusterKey{Project: f.Project, Location: f.Location, Name: f.Cluster})
}

// compare sets the result against the last one, and suppresses. Without the last one, every finding is new.
func (j *job) compare(ctx context.Context, outcome *audit.Outcome) (err error) {
	r := outcome.Result
	var last *result.Result
	if j.archive != nil {
		raised := make(map[string]bool, len(r.Findings))
		for _, f := range r.Findings {
			raised[f.ID] = true
		}
		// Fixes are most of a result's size, and only findings that are carried over need their old ones.
		last, err = j.archive.Baseline(ctx, cmp.Or(r.Run.Interrupts, r.Run.ID), func(old *result.Finding) {
			if raised[old.ID] {
				*old = result.Finding{ID: old.ID, Check: old.Check, Place: old.Place, Namespace: old.Namespace, Severity: old.Severity, FirstSeen: old.FirstSeen}
			}
		})
		if err != nil {
			r.Notices = append(r.Notices, "The last result could not be read, so every finding shows as new, and this run is not added to the history.")
			err = fmt.Errorf("no report was written to %s, to keep its history: %w", j.cfg.Out, err)
		}
	}
	history.Comparison{
		Sight: sight{outcome.Audited, j.readOptions()}, Scope: j.scopeKey(),
		Filtered:  len(j.cfg.Clusters) > 0 || outcome.ByNamespace(),
		GoneAfter: time.Duration(j.cfg.History.GoneAfterDays) * 24 * time.Hour,
	}.Apply(r, last)
	j.suppress(outcome)
	history.ExtendTrend(r)
	return err
}

func (j *job) suppress(outcome *audit.Outcome) {
	var rules []history.Rule
	for _, rule := range j.cfg.Suppressions {
		rules = append(rules, history.Rule(rule))
	}
	var marks []history.Mark
	for _, m := range outcome.Marks {
		marks = append(marks, history.Mark{Place: m.Place, Kind: m.Kind, Namespace: m.Namespace, Name: m.Name, Checks: m.Checks, Reason: m.Reason, Until: m.Until})
	}
	history.Suppress(outcome.Result, rules, marks)
}

// scopeKey is the same for runs that were asked to look at the same things.
func (j *job) scopeKey() string {
	cfg := j.cfg
	hash := sha256.New()
	for _, list := range [][]string{
		cfg.Projects, cfg.Folders, cfg.Organizations, cfg.Clusters, cfg.Namespaces, cfg.Checks.Disable,
		cfg.Include.Projects, cfg.Include.Clusters, cfg.Exclude.Projects, cfg.Exclude.Clusters, {cfg.Kubeconfig, cfg.Context},
	} {
		hash.Write(fmt.Appendf(nil, "%q\n", slices.Sorted(slices.Values(list))))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}
