package archive

import (
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// exposing holds the checks whose findings earlier releases did not mark as Exposes.
var exposing = []string{"disk-pool-incompatible", "disk-attach-rejected", "claim-template-incompatible"}

// upgradeFinding fills in what earlier releases did not store.
func upgradeFinding(f *result.Finding) {
	if !f.Exposes && slices.Contains(exposing, f.Check) {
		f.Exposes, f.WorkloadsUnknown = true, true
	}
}

// dropDataMoves keeps the first release's data moves from being carried into a later run, since their commands can lose data.
// Only that release stored no scope.
func dropDataMoves(r *result.Result) {
	if r.Run.Scope.Key != "" {
		return
	}
	for _, list := range [][]result.Finding{r.Findings, r.Suppressed, r.OutOfScope} {
		for i := range list {
			list[i].Fixes = slices.DeleteFunc(list[i].Fixes, func(fix result.Fix) bool {
				return slices.ContainsFunc(fix.Commands, func(command string) bool { return strings.Contains(command, " --source-snapshot=") })
			})
		}
	}
}
