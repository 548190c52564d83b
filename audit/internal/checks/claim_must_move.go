package checks

import (
	"fmt"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var claimMustMove = &Check{
	ID: "claim-must-move", Group: disks, Title: "A new claim would have to be moved later",
	Doc:      "In check, with target.to set: the change adds a claim whose disk the target's machines do not attach.",
	Severity: "medium",
	Requires: placementNeeds, Uses: placementUses,
	Predicts: true, OnChange: true, GateOnly: true,
	Disks: findClaimsThatMustMove,
}

func findClaimsThatMustMove(p *DiskPass) {
	if p.Gate.Target == "" {
		return
	}
	for _, volume := range p.Volumes {
		// Any other template is an ephemeral volume's, which never holds data to move.
		lasts := volume.Form() == record.Claim && volume.Successor == nil || volume.Kind == "StatefulSet"
		if !volume.Future || !lasts || p.Planner.Fit(volume, migration.Target{To: p.Gate.Target}) != table.No {
			continue
		}
		f := aboutVolume(volume, nil)
		if volume.Kind == "StatefulSet" {
			f = aboutVolume(volume, p.Workloads[volume.Uses[0].Workload])
		}
		f.Severity, f.Evidence = result.Medium, typeEvidence(volume)
		f.Summary = fmt.Sprintf("The %s in namespace %s would have to be moved later, since %s does not attach it.",
			described(volume), volume.Namespace, p.Gate.Target)
		f.Fixes = []result.Fix{byHand("Give it a class whose disks " + p.Gate.Target + " attaches, and run its workload there")}
		p.report(f)
	}
}
