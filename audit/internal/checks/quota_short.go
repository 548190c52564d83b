package checks

import (
	"cmp"
	"fmt"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// QuotaShort runs in a plan alone, which works out what the move needs.
var QuotaShort = &Check{
	ID: "quota-short", Group: disks, Title: "A quota is too small for the move",
	Doc: "In plan: what the new pools and disks need, added to what the project's VMs and disks use, exceeds a limit that was read. " +
		"Reservations and existing snapshots are not counted.",
	Severity: "high",
	OnChange: true,
	Project:  findShortQuotas,
}

// findShortQuotas gives one finding for a region's quota, however many of its zones fall short.
func findShortQuotas(p *ProjectPass) {
	index := map[[2]string]int{}
	for _, quota := range p.Quota {
		if quota.Short == 0 {
			continue
		}
		place, total := cmp.Or(quota.Zone, quota.Region), *quota.Limit+quota.Short
		key := [2]string{quota.Region, quota.Name()}
		if _, reported := index[key]; !reported {
			index[key] = len(p.Drafts)
			p.report(result.Finding{
				Kind: "Quota", Name: quota.Name(), Zone: quota.Region, Severity: result.High,
				Summary: fmt.Sprintf("Quota %s in %s is %d short of what the move needs.", quota.Name(), place, quota.Short),
				Fixes: []result.Fix{{
					Title: "Ask for more before you create the pools, or move fewer clusters at a time",
					Notes: []string{"The request is for just enough. Add room for autoscaling and upgrades."},
				}},
			})
		}
		f := &p.Drafts[index[key]].Finding
		f.Evidence = append(f.Evidence, fmt.Sprintf("In %s the limit is %d, at least %d are in use, and the move adds %d.",
			place, *quota.Limit, total-quota.Need, quota.Need))
		f.Fixes[0].Commands = append(f.Fixes[0].Commands, quota.Request)
	}
}
