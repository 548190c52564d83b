package checks

import (
	"fmt"

	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// TooManyDisks is the id of the check whose findings a plan counts as oversized pods.
const TooManyDisks = "too-many-disks"

var tooManyDisks = &Check{
	ID: TooManyDisks, Group: disks, Title: "A pod mounts more disks than its machines attach",
	Doc: "A pod mounts more disks, with the boot disk, than any machine that it can land on attaches. It passes if such a machine has " +
		"them all attached today.",
	Severity: "high",
	Requires: placementNeeds, Uses: append(sources{inventory.Disks}, placementUses...),
	Predicts: true, Breaks: true,
	Objects: findOversizedPods,
}

func findOversizedPods(p *ObjectPass) {
	for _, pod := range p.Model().Pods {
		if used, room, oversized := p.Model().Oversized(&pod); oversized {
			w := storage.Describe(pod.Workload)
			f := aboutWorkload(w)
			f.Severity = result.High
			f.Summary = fmt.Sprintf("A pod of %s mounts %d disks, and %s can attach at most %d.", called(w), used, names(pod.Reach.Targets), room)
			f.Fixes = []result.Fix{{
				Title: fmt.Sprintf("Give it a machine type that attaches %d disks, or split its volumes over several pods", used),
				Notes: []string{"A machine with more vCPUs attaches more disks. Try one with: fleetaudit plan --to MACHINE_TYPE"},
			}}
			p.report(at(f, pod.Reach.Targets...))
		}
	}
}
