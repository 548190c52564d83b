package checks

import (
	"fmt"

	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var diskMissing = &Check{
	ID: "disk-missing", Group: attachments, Title: "A volume's disk does not exist",
	Doc:      "A complete listing of its project and zone lacks the disk that a PersistentVolume names. A volume that is new, or being deleted, raises nothing.",
	Severity: "critical when a pod uses it; else low",
	Requires: sources{inventory.Volumes, inventory.Claims, inventory.Pods}, Uses: sources{inventory.Disks, inventory.VolumeAttachments, inventory.Recheck},
	Objects: findMissing,
}

func findMissing(p *ObjectPass) {
	for _, pv := range p.PVs {
		f := aboutPV(pv)
		if !p.Missing(pv) {
			if pv.Disk == nil {
				p.unknownUnlessGap(inventory.Disks, f, "the volume's handle does not lead to one disk", "Check its volumeHandle or pdName.")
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
		var remove []string
		if pv.Claim != nil {
			remove = append(remove, p.Kubectl(pv.Claim.Namespace, "delete", "pvc", pv.Claim.Name))
		}
		f.Fixes = []result.Fix{{
			Title:    "Restore the disk from a snapshot, under its old name and in its old zone",
			Commands: []string{fix.Gcloud("compute", "snapshots", "list", "--project="+pv.Ref.Project, "--filter=sourceDisk~/"+pv.Ref.Name+"$")},
		}, {
			Title: "Or, if the data is not needed, delete the claim and the volume", Commands: append(remove, p.Kubectl("", "delete", "pv", pv.Name, "--ignore-not-found")),
			Notes: []string{"A claim goes only once its pods have. A StatefulSet then makes a new, empty one."},
		}}
		involved := inventory.Suspect{Volumes: []string{pv.Name}}
		if storage.Located(pv.Ref) {
			involved.Disks = []inventory.Ref{pv.Ref}
		}
		p.suspect(record.Draft{Finding: f}, involved)
	}
}
