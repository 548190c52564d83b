package checks

import (
	"fmt"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var diskKeyMissing = &Check{
	ID: "disk-key-missing", Group: attachments, Title: "A disk lacks the key that its class names",
	Doc: "A claim's class names a customer-managed key, and its disk has none. A disk that is restored from a snapshot gets no key " +
		"unless the restore names one.",
	Severity: "medium",
	Requires: sources{inventory.Claims, inventory.Volumes, inventory.StorageClasses},
	Uses:     append(sources{inventory.Disks}, placementUses...), Revisions: revisions{inventory.StorageClasses: 2},
	Objects: findMissingKeys,
}

func findMissingKeys(p *ObjectPass) {
	for _, pv := range p.PVs {
		class := p.Class(pv.Spec.StorageClassName)
		if pv.Claim == nil || class.KMSKey == "" || pv.Disk != nil && pv.Disk.KMSKey != "" {
			continue
		}
		volume := p.volumeOf(pv.Claim.Namespace, pv.Claim.Name)
		f := aboutVolume(volume, p.Model().UserOf(volume))
		if pv.Disk == nil || !p.Project.Reads.Holds(inventory.Disks, 2) {
			p.keepOpen(f)
			continue
		}
		f.Severity = result.Medium
		f.Summary = fmt.Sprintf("The disk of claim %s/%s is not under the customer-managed key of its class %s.", f.Namespace, f.Name, class.Name)
		f.Evidence = []string{fmt.Sprintf("Disk %s has Google's default encryption. The class names %s.", pv.Ref.Name, class.KMSKey)}
		f.Fixes = []result.Fix{{
			Title: "Copy the data to a disk that has the key: a disk's own encryption cannot be changed",
			Notes: []string{
				"Stop its pods, take a snapshot, create a disk from that with --kms-key, and bind the claim to a volume of the new disk.",
				"Keep the old disk until you have checked the data. Then have whatever restored it name the key.",
			},
		}}
		p.report(f)
	}
}
