package checks

import (
	"cmp"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// exposing holds the checks that find a workload that can land where its disk does not attach.
var exposing = []*Check{diskAttachRejected, diskPoolIncompatible, claimTemplateIncompatible}

// Settle turns a cluster's drafts into its findings. It drops those that yield to another check's,
// and merges those with one id, as for the claim templates of one workload, or the workloads of one claim.
func Settle(drafts []record.Draft) []result.Finding {
	type cause struct{ check, about string }
	raised := make(map[cause]bool, 3*len(drafts))
	for i := range drafts {
		draft := &drafts[i]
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
		draft.Exposes = slices.ContainsFunc(exposing, func(check *Check) bool { return check.ID == draft.Check })
		if i, ok := position[draft.ID]; ok {
			findings[i] = result.Merge(findings[i], draft.Finding)
			continue
		}
		position[draft.ID], findings = len(findings), append(findings, draft.Finding)
	}
	return findings
}

func subjectKey(f *result.Finding) string { return f.Namespace + "/" + f.Kind + "/" + f.Name }
