package checks

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var claimTemplateIncompatible = &Check{
	ID: "claim-template-incompatible", Group: disks, Title: "A StatefulSet's next replica would get a disk that does not attach",
	Doc: "A StatefulSet can land on a pool that cannot attach what its claim template makes, so a scale-up or a replaced claim will " +
		"fail. That is typical after a move that left the template as it was.",
	Severity: "medium; in check, high when nowhere that it can land attaches that disk",
	Requires: append(sources{inventory.StatefulSets, inventory.StorageClasses}, placementNeeds...),
	Uses:     slices.Concat(placementUses, verdictUses, guardUses),
	Predicts: true, YieldsTo: []*Check{diskAttachRejected, diskPoolIncompatible, volumeStranded},
	Disks: findBadTemplates,
}

func findBadTemplates(p *DiskPass) {
	for _, template := range p.Templates {
		use := template.Uses[0]
		w, outlook := p.Workloads[use.Workload], p.Outlook(template, use)
		f := at(aboutVolume(template, w), outlook.Refusing...)
		if len(outlook.Refusing) == 0 {
			if outlook.Unknown {
				p.keepOpen(f)
			}
			continue
		}
		if anyMayBeStuck(p, use.Workload) {
			p.keepOpen(f)
			continue
		}
		f.Severity, f.Evidence = result.Medium, typeEvidence(template)
		if p.Gate != nil && outlook.NoneAttaches {
			f.Severity = result.High
		}
		f.Summary = fmt.Sprintf("The next replica of %s would get a %s from claim template %s, which %s cannot attach.",
			called(w), template.Disk, template.Template, names(outlook.Refusing))
		f.Fixes = p.Fixer.Template(template)
		p.report(withGrounds(f, p.Attach(template, outlook.Refusing[0])))
	}
}

// anyMayBeStuck reports whether the finding about one of a workload's present claims may have been held back.
func anyMayBeStuck(p *DiskPass, workload int) bool {
	for volume := range p.UsesOf(workload) {
		if p.mayBeStuck(volume) {
			return true
		}
	}
	return false
}
