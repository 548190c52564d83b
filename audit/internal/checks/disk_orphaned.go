package checks

import (
	"fmt"
	"time"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var diskOrphaned = &Check{
	ID: "disk-orphaned", Group: attachments, Title: "Kubernetes made a disk and forgot it",
	Doc: "Kubernetes provisioned the disk, nothing has used it for 30 days, and no volume in the run names it. " +
		"It runs only where the volumes of every cluster in the project were read. A cluster outside the run may still name the disk.",
	Severity: "low",
	Requires: sources{inventory.Disks}, Proof: sources{inventory.Clusters}, Uses: sources{inventory.Volumes, inventory.Pods},
	Project: findOrphans,
}

const orphanAge = 30 * 24 * time.Hour

func findOrphans(p *ProjectPass) {
	if len(p.Unread) > 0 {
		p.NeedsProject = true
		p.Skipped = "needs the volumes of every cluster in the project, and lacks those of " + words.List(p.Unread)
		return
	}
	for _, namesakes := range p.Project.Made {
		for _, disk := range namesakes {
			if disk.IdleSince.IsZero() || p.Now.Sub(disk.IdleSince) < orphanAge {
				continue
			}
			f := result.Finding{
				Kind: "Disk", Name: disk.Ref.Name, Zone: disk.Ref.Location, Severity: result.Low,
				DiskType: disk.Type, DiskTypeSource: record.FromDisk, SizeGiB: disk.SizeGiB,
				Summary:  fmt.Sprintf("No volume names the %d GiB %s disk %s, which Kubernetes made.", disk.SizeGiB, disk.Type, disk.Ref.Name),
				Evidence: []string{"Nothing has used it since " + stamp(disk.IdleSince) + "."},
				Fixes: []result.Fix{{
					Title: "Take a snapshot, then delete the disk", Notes: []string{"It may be someone's rollback, so it is deleted only if the snapshot succeeds."},
					Commands: []string{shell.Snapshot(shell.Suffixed(disk.Ref.Name, "last"), disk.Ref, disk.KMSKey) + " && " + shell.Compute("disks delete", disk.Ref)},
				}},
			}
			if disk.For.Claim != "" {
				f.Evidence = append(f.Evidence, fmt.Sprintf("It was made for claim %s/%s.", disk.For.Namespace, disk.For.Claim))
			}
			p.report(f)
		}
	}
}
