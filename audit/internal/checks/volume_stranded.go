package checks

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var volumeStranded = &Check{
	ID: "volume-stranded", Group: disks, Title: "No pool matches both a workload and its volume",
	Doc: "No pool or node satisfies the workload's constraints and those of its volumes together, so its next pod stays pending. " +
		"It stays unknown when a parked pool would match, when GKE may create pools, or when the pools are known only from Nodes.",
	Severity: "high",
	Requires: placementNeeds, Uses: append(sources{inventory.Disks}, placementUses...),
	Predicts: true, Breaks: true,
	Disks: findStranded,
}

func findStranded(p *DiskPass) {
	for _, volume := range p.Volumes {
		i := slices.IndexFunc(volume.Uses, func(use record.Use) bool { return p.Stranded(volume, use) })
		if i < 0 {
			if slices.ContainsFunc(volume.Uses, func(use record.Use) bool { return len(p.Reaches[use.Reach].Targets) == 0 }) {
				p.keepOpen(aboutVolume(volume, nil))
			}
			continue
		}
		use := volume.Uses[i]
		w := p.Workloads[use.Workload]
		f := aboutVolume(volume, w)
		f.Severity, f.Fixes = result.High, p.Fixer.Stranded(volume, w)
		f.Summary = fmt.Sprintf("No pool matches both %s and its %s, so its next pod has nowhere to run.", called(w), described(volume))
		f.Evidence = []string{"Its node selector, affinity, tolerations or requests rule out every pool, even without its volumes."}
		if use.FitsWithoutVolumes {
			f.Evidence = []string{"It matches some pools, but the zones or node affinity of its volumes rule them all out."}
		}
		if len(volume.Zones) > 0 {
			f.Evidence = append(f.Evidence, "The disk is in "+fix.List(volume.Zones)+".")
		}
		p.report(f)
	}
}
