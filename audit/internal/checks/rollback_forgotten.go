package checks

import (
	"fmt"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var rollbackForgotten = &Check{
	ID: "rollback-forgotten", Group: attachments, Title: "An old disk has been kept for a rollback for over 30 days",
	Doc: "A retained PersistentVolume was replaced over 30 days ago, by the runbook or by another volume under the same claim name, and " +
		"is still paid for. Plans and progress leave it out.",
	Severity: "low",
	Requires: sources{inventory.Volumes, inventory.Claims}, Uses: sources{inventory.Disks},
	Disks: findForgottenRollbacks,
}

const rollbackAge = 30 * 24 * time.Hour

func findForgottenRollbacks(p *DiskPass) {
	for _, volume := range p.Volumes {
		kept, f := volume.Kept, aboutVolume(volume, nil)
		switch {
		case kept == nil:
		case kept.Since.IsZero():
			p.keepOpen(f)
		case p.Now.Sub(kept.Since) > rollbackAge:
			f.Severity, f.Fixes = result.Low, []result.Fix{p.Fixer.Finish(volume)}
			f.Summary = fmt.Sprintf("The old %d GiB %s of claim %s/%s has been kept for a rollback for %d days.",
				volume.SizeGiB, volume.Disk, volume.Namespace, kept.Claim, p.Now.Sub(kept.Since)/(24*time.Hour))
			f.Evidence = []string{fmt.Sprintf("Its claim left volume %s on %s.", volume.PV, stamp(kept.Since))}
			prices := p.Judge.Table.Prices
			if usd := prices.Monthly(volume.Disk, volume.SizeGiB, volume.Provisioned); usd > 0 {
				f.Evidence = append(f.Evidence, fmt.Sprintf("It costs %.2f USD a month at the prices of %s.", usd, prices.Region))
			}
			p.report(f)
		}
	}
}
