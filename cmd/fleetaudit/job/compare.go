package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/internal/history"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/archive"
)

func (j *job) comparison(outcome *audit.Outcome) history.Comparison {
	options, r, leftOut := j.readOptions(), outcome.Result, sets.New(outcome.LeftOut()...)
	return history.Comparison{
		Audit: outcome.Audited,
		Includes: func(place result.Place) bool {
			if j.input() == result.Kubeconfig && !slices.ContainsFunc(r.Clusters, func(c result.Cluster) bool { return c.Place == place }) {
				return false
			}
			key := keyOf(place)
			return options.InScope(key) && (j.input() != result.Snapshot || !leftOut.Has(key))
		},
		Filtered:      len(j.cfg.Clusters)+len(outcome.Namespaces()) > 0,
		NamesProjects: j.cfg.NamesProjects(),
		GoneAfter:     time.Duration(j.cfg.History.GoneAfterDays) * 24 * time.Hour,
	}
}

// compare sets the result against the last one of its scope, and suppresses. Without that, every finding is new.
func (j *job) compare(ctx context.Context, outcome *audit.Outcome) (err error) {
	r, comparison := outcome.Result, j.comparison(outcome)
	r.Run.Scope = j.scopeOf(outcome)
	var main, own *result.Result
	if j.archive != nil {
		main, err = j.baseline(ctx, archive.MainScope, r)
		if main != nil {
			r.Run.Scope.Key = comparison.Key(r, main)
			if !comparison.SameScope(r, main) {
				own, err = j.baseline(ctx, r.Run.Scope.Key, r)
			}
		}
		if err != nil {
			r.Notices = append(r.Notices,
				"The last result could not be read, so every finding may show as new, and this run is not added to the history.")
			err = fmt.Errorf("no report was written to %s, to keep its history: %w", j.cfg.Out, err)
		}
	}
	main, own = j.demoBaselines(main, own)
	comparison.Compare(r, main, own)
	if scope := r.Run.Scope; scope.Secondary && !scope.Outdated && err == nil {
		r.Notices = append(r.Notices, fmt.Sprintf(
			"The reports at the top of %s are those of another scope or input. This one's are in %s.", j.cfg.Out, j.archive.Location(r.Run)))
	}
	j.suppress(outcome)
	history.ExtendTrend(r)
	return err
}

// baseline returns a scope's last result, if it has one.
func (j *job) baseline(ctx context.Context, scope string, r *result.Result) (*result.Result, error) {
	last, err := j.archive.Baseline(ctx, scope, cmp.Or(r.Run.Interrupts, r.Run.ID))
	if errors.Is(err, archive.ErrHistoryLost) {
		j.log.Warn("the history begins anew", "error", err)
		r.Notices = append(r.Notices,
			"The last result is damaged and no other is stored, so the history begins anew. A copy is kept under unreadable/.")
		return nil, nil
	}
	return last, err
}

func (j *job) suppress(outcome *audit.Outcome) {
	history.Suppress(outcome.Result, j.suppressions(), outcome.Annotations)
}

func (j *job) suppressions() (rules []history.Rule) {
	for _, rule := range j.cfg.Suppressions {
		rules = append(rules, history.Rule(rule))
	}
	return rules
}
