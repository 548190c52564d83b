package checks

import (
	"cmp"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Settle turns a cluster's drafts into its findings. It drops those that yield to another check's,
// and merges those with one id, as for the several claim templates of one workload.
func Settle(drafts []record.Draft) []result.Finding {
	type cause struct{ check, about string }
	raised := map[cause]bool{}
	for _, draft := range drafts {
		for _, about := range []string{draft.Volume, draft.NextVolume, subjectKey(&draft.Finding), draft.Namespace + "/" + draft.Workload} {
			raised[cause{draft.Check, about}] = true
		}
	}
	yieldsTo := map[string][]*Check{}
	for _, check := range All {
		yieldsTo[check.ID] = check.YieldsTo
	}
	findings, position := make([]result.Finding, 0, len(drafts)), map[string]int{}
	for _, draft := range drafts {
		explains := func(other *Check) bool {
			return raised[cause{other.ID, cmp.Or(draft.Volume, subjectKey(&draft.Finding))}]
		}
		if slices.ContainsFunc(yieldsTo[draft.Check], explains) {
			continue
		}
		if i, ok := position[draft.ID]; ok {
			findings[i] = merged(findings[i], draft.Finding)
			continue
		}
		position[draft.ID], findings = len(findings), append(findings, draft.Finding)
	}
	return findings
}

func subjectKey(f *result.Finding) string { return f.Namespace + "/" + f.Kind + "/" + f.Name }

// merged returns the worse of two findings about one subject, with what the other adds.
func merged(f, other result.Finding) result.Finding {
	if !f.Severity.AtLeast(other.Severity) {
		f, other = other, f
	}
	f.BrokenNow = f.BrokenNow || other.BrokenNow
	f.NodePools = distinct(slices.Concat(f.NodePools, other.NodePools))
	f.MachineSeries = distinct(slices.Concat(f.MachineSeries, other.MachineSeries))
	f.Evidence, f.Fixes = slices.Clip(f.Evidence), slices.Clip(f.Fixes) // Findings may share them.
	for _, line := range append([]string{other.Summary}, other.Evidence...) {
		if line != f.Summary && !slices.Contains(f.Evidence, line) {
			f.Evidence = append(f.Evidence, line)
		}
	}
	for _, fix := range other.Fixes {
		same := func(own result.Fix) bool {
			return own.Title == fix.Title && slices.Equal(own.Commands, fix.Commands) && slices.Equal(own.Notes, fix.Notes)
		}
		if !slices.ContainsFunc(f.Fixes, same) {
			f.Fixes = append(f.Fixes, fix)
		}
	}
	return f
}
