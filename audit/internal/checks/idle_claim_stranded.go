package checks

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var idleClaimStranded = &Check{
	ID: "idle-claim-stranded", Group: disks, Title: "No pool would be left that attaches an idle claim's disk",
	Doc:      "In check: the change takes away the last pool that could attach the disk of a claim that no workload mounts.",
	Severity: "high",
	Requires: placementNeeds, Uses: slices.Concat(placementUses, verdictUses),
	OnChange: true, GateOnly: true, Regression: true, Breaks: true,
	Objects: findStrandedIdleClaims,
}

func findStrandedIdleClaims(p *ObjectPass) {
	model := p.Model()
	anyPod := model.Engine.Pod("", &corev1.PodSpec{Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}}, false)
	for _, volume := range model.Storage.Volumes {
		pv := p.Volume(volume.PV)
		if volume.Form() != record.Claim || !migration.HoldsData(volume) || pv == nil {
			continue
		}
		constraints := placement.ConstraintsOf(pv)
		if len(volume.Zones) > 0 {
			constraints = append(constraints, placement.Needs(placement.ZoneLabel, volume.Zones...))
		}
		f, reach := aboutVolume(volume, nil), model.Engine.Reach(anyPod, constraints)
		mayAttach := func(target *placement.Target) bool {
			return p.Table.Attach(volume.Disk, target.Machine).Answer != table.No
		}
		switch {
		case reach.Open || slices.ContainsFunc(reach.Targets, mayAttach):
			p.pass(f)
		case len(volume.Uses) == 0:
			f.Severity, f.Evidence = result.High, typeEvidence(volume)
			f.Summary = fmt.Sprintf("No pool would be left that can attach the idle %s in namespace %s.", described(volume), volume.Namespace)
			f.Fixes = []result.Fix{byHand("Move the claim first, with fleetaudit runbook --claim, or keep a pool that attaches it")}
			p.reportAbout(volume, at(f, reach.Targets...))
		}
	}
}
