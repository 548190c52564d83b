package checks

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// pass notes that a check of regressions has ruled out a finding about the subject.
func (o *Output) pass(subject result.Finding) { o.Passed = append(o.Passed, o.identify(subject).ID) }

// KeepRegressions drops what the checks of regressions say of subjects that did not pass them before a change.
// Its last call for a cluster is with today's records as both.
func KeepRegressions(before, after *record.Cluster) {
	passed, regressions := sets.New(before.Passed...), sets.New[string]()
	for _, check := range All {
		if check.Regression {
			regressions.Insert(check.ID)
		}
	}
	drop := func(check, id string) bool { return regressions.Has(check) && !passed.Has(id) }
	after.Drafts = slices.DeleteFunc(after.Drafts, func(d record.Draft) bool { return drop(d.Check, d.ID) })
	after.Unknowns = slices.DeleteFunc(after.Unknowns, func(u record.Unknown) bool { return drop(u.Check, u.ID) })
	after.Passed = nil
}
