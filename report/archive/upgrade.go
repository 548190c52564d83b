package archive

import (
	"slices"
	"strings"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// exposing holds the checks whose findings earlier releases did not mark as Exposes.
var exposing = []string{"disk-pool-incompatible", "disk-attach-rejected", "claim-template-incompatible"}

// upgrade fills in what earlier releases did not store.
func upgrade(r *result.Result, s selection) {
	// Only the first release stored no scope.
	first := s == forHistory && r.Run.Scope.Key == ""
	for _, list := range [][]result.Finding{r.Findings, r.Resolved, r.Suppressed, r.Gone, r.OutOfScope} {
		for i := range list {
			f := &list[i]
			if !f.Exposes && slices.Contains(exposing, f.Check) {
				f.Exposes, f.WorkloadsUnknown = true, true
			}
			if first {
				f.Fixes = slices.DeleteFunc(f.Fixes, movesData)
			}
		}
	}
	if first {
		inferInput(r)
	}
}

// movesData holds for the first release's data moves. Their commands can lose data, so no later run carries them on.
func movesData(fix result.Fix) bool {
	return slices.ContainsFunc(fix.Commands, func(command string) bool { return strings.Contains(command, " --source-snapshot=") })
}

// inferInput says what the first release had read: a live read is as of its own start, and only GKE gives a version.
func inferInput(r *result.Result) {
	r.Run.Scope.Input = result.Snapshot
	if r.Run.StartedAt.Sub(r.Run.AsOf).Abs() < time.Minute {
		r.Run.Scope.Input = result.Live
	}
	for i := range r.Clusters {
		r.Clusters[i].PoolsUnread = r.Clusters[i].Version == ""
	}
}
