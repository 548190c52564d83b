package audit

import (
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// This file holds what a plan and a gate share: both audit a cluster as it would be.

// changeSource is the source of the coverage row for a change that could not be applied to a cluster.
const changeSource = "change"

// judgesChanges holds for a check that finds a volume that would break even when it is switched off,
// so that a setting for the nightly report opens no gate.
func (a *Auditor) judgesChanges(check *checks.Check) bool {
	return check.Breaks || check.Predicts && a.enabled(check)
}

func (a *Auditor) only(keep func(*checks.Check) bool) *Auditor {
	narrowed := *a
	narrowed.options.Target, narrowed.to, narrowed.optional = "", nil, nil // Progress is a matter of the fleet as it is.
	narrowed.checks = slices.DeleteFunc(slices.Clone(checks.All), func(check *checks.Check) bool { return !keep(check) })
	return &narrowed
}

// withoutOutages makes every finding a prediction: nothing is broken by a change that has not been made.
func withoutOutages(findings []result.Finding) []result.Finding {
	for i := range findings {
		findings[i].BrokenNow = false
	}
	return findings
}
