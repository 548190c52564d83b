package checks

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var diskMissing = &Check{
	ID: "disk-missing", Group: attachments, Title: "A volume's disk does not exist",
	Doc: "The disk that a PersistentVolume names is not in a complete list of its project and zone. Volumes that are new or being " +
		"deleted are left out.",
	Severity: "critical when a pod uses it; else low",
	Requires: sources{inventory.Volumes, inventory.Claims, inventory.Pods},
	Uses:     sources{inventory.Disks, inventory.VolumeAttachments, inventory.Recheck},
	Objects:  findMissing,
}

func findMissing(p *ObjectPass) {
	for _, pv := range p.PVs {
		f := aboutPV(pv)
		if !p.Missing(pv) {
			if pv.Disk == nil && pv.Ref.Regional && p.Compute(pv.Ref.Project).DisksListed.ZonesOnly {
				p.unknown(f, "the asset export holds no regional disk", "Add compute.googleapis.com/RegionDisk to its --asset-types.")
			} else if pv.Disk == nil {
				p.unknownUnlessGap(inventory.Disks, f, "the volume's handle does not lead to one listed disk",
					"Check its volumeHandle or pdName.")
			}
			continue
		}
		if pv.DeletionTimestamp != nil || p.fresh(pv.CreationTimestamp.Time) {
			continue
		}
		f.Severity = result.Low
		f.Summary = fmt.Sprintf("The disk of volume %s does not exist.", volumeName(pv))
		f.Evidence = []string{fmt.Sprintf("A complete listing of project %s has no disk %s where the volume says.", pv.Ref.Project, pv.Ref.Name)}
		if len(pv.Pods) > 0 {
			f.Severity, f.BrokenNow = result.Critical, true
			f.Evidence = append(f.Evidence, fmt.Sprintf("Pod %s needs it.", pv.Pods[0].Name))
		} else if len(pv.Attachments) > 0 && !p.Reads.Whole(inventory.Pods) {
			f.Severity, f.BrokenNow = result.Critical, true
			f.Evidence = append(f.Evidence, fmt.Sprintf("The pods were not read, but node %s asks for it.", pv.Attachments[0].Spec.NodeName))
		}
		f.Fixes = missingFixes(p, pv)
		if disk := p.Namesake(pv); disk != nil && pv.Spec.CSI != nil {
			f.Evidence = append(f.Evidence, fmt.Sprintf("A disk of that name is in %s. Check that it is the one that was meant.", disk.Location))
			f.Fixes[0] = p.CorrectHandle(pv.Name, disk.Ref)
		}
		involved := inventory.Suspect{Volumes: []string{pv.Name}}
		if linked.Located(pv.Ref) {
			involved.Disks = []inventory.Ref{pv.Ref}
		}
		p.suspect(record.Draft{Finding: f, Volume: pv.Name}, involved)
	}
}

func missingFixes(p *ObjectPass, pv *linked.PV) []result.Fix {
	// With Retain, a disk that was restored in the meantime is safe.
	remove := []string{p.Retain(pv.Name)}
	if pv.Claim != nil {
		remove = append(remove, p.Kubectl(pv.Claim.Namespace, "delete", "pvc", shell.Name(pv.Claim.Name), "--wait=false"))
	}
	class, disk := p.Class(pv.Spec.StorageClassName), pv.Ref
	zones := sets.List(placement.ZonesOf(placement.ConstraintsOf(pv.PersistentVolume)...))
	if (!linked.Located(disk) || inventory.RegionOf(disk.Location) == disk.Location && !disk.Regional) && len(p.Zones()) > 0 {
		disk.Location, disk.Regional = append(zones, p.Zones()...)[0], false
	}
	diskType := "pd-balanced"
	if class.MakesDisks() && len(class.Types) == 1 {
		diskType = class.Types[0]
	} else if pv.Claim != nil {
		diskType = diskTypeInReach(p, p.Model().VolumeOf(pv.Claim))
	}
	return []result.Fix{fix.Restore(disk, diskType, storage.WholeGiB(pv.Spec.Capacity.Storage()), zones, class.KMSKey), {
		Title:    "Or, if the data is not needed, delete the claim and the volume",
		Notes:    []string{"A claim goes only once its pods have. A StatefulSet then makes a new, empty one."},
		Commands: []string{fix.All(append(remove, p.Kubectl("", "delete", "pv", shell.Name(pv.Name), "--wait=false"))...)},
	}}
}
