package checks

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var diskOverprovisioned = &Check{
	ID: "disk-overprovisioned", Group: disks, Title: "A disk is provisioned for more speed than it can use",
	Doc: "A Hyperdisk costs 10 USD a month or more for IOPS or throughput that no machine of its workload can deliver or, in a run " +
		"with a target, that lies more than a quarter above its peak of 30 days. Shared disks and storage pools are left out.",
	Severity: "low",
	Requires: placementNeeds, Uses: append(sources{inventory.Disks, inventory.Peaks}, placementUses...),
	Disks: findOverprovisioned,
}

// leastWaste is in USD a month.
const leastWaste = 10

func findOverprovisioned(p *DiskPass) {
	for _, volume := range p.Volumes {
		// Each node that has a shared disk draws on it up to its own limit.
		shared := slices.Contains(volume.Modes, corev1.ReadOnlyMany) || slices.Contains(volume.Modes, corev1.ReadWriteMany)
		pooled := volume.Extras != nil && volume.Extras.Pooled
		if volume.Form() != record.Claim || volume.Future || volume.Disk.Persistent() || shared || pooled {
			continue
		}
		has, needed := p.Planner.Needed(volume)
		if has.USDMonth == 0 || len(volume.Uses) == 0 || p.UsersUnread() || !linked.Located(volume.Ref) {
			if volume.Source == record.FromDisk && !p.Reads.Holds(inventory.Disks, 2) {
				p.unknown(aboutVolume(volume, nil), "the snapshot is too old to hold a disk's IOPS and throughput", "Take it again.")
			} else {
				p.keepOpen(aboutVolume(volume, nil))
			}
			continue
		}
		waste := result.Cents(has.USDMonth - needed.USDMonth)
		if waste < leastWaste {
			continue
		}
		f := aboutVolume(volume, p.Workloads[volume.Uses[0].Workload])
		f.Severity = result.Low
		f.Summary = fmt.Sprintf("The %s in %s costs %.2f USD a month for speed that its workload's machines cannot deliver.",
			described(volume), volume.Namespace, waste)
		f.Evidence = []string{
			fmt.Sprintf("It is provisioned with %s, and gets at most %d IOPS and %d MiB/s.", fix.Speed(has.Provisioned), has.IOPS, has.ThroughputMiB),
			fmt.Sprintf("It costs %.2f USD a month at the prices of %s.", has.USDMonth, p.Judge.Table.Prices.Region),
		}
		if want, measured := p.Planner.Measured(volume); measured {
			f.Summary = fmt.Sprintf("The %s in %s costs %.2f USD a month for speed that it has not used.", described(volume), volume.Namespace, waste)
			f.Evidence = append(f.Evidence, fmt.Sprintf("Its peak of the last %d days, and a quarter more, is %d IOPS and %d MiB/s.",
				inventory.PeakDays, want.IOPS, want.ThroughputMiB))
		}
		f.Fixes = []result.Fix{lowerSpeed(volume, has, needed)}
		p.report(f)
	}
}

func lowerSpeed(volume *record.Volume, has, needed migration.Disk) result.Fix {
	var flags []string
	if iops := needed.Provisioned.IOPS; iops < has.Provisioned.IOPS {
		flags = append(flags, fmt.Sprintf("--provisioned-iops=%d", iops))
	}
	if mib := needed.Provisioned.ThroughputMiB; mib < has.Provisioned.ThroughputMiB {
		flags = append(flags, fmt.Sprintf("--provisioned-throughput=%d", mib))
	}
	return result.Fix{
		Title: "Lower it to " + fix.Speed(needed.Provisioned), Commands: []string{shell.Compute("disks update", volume.Ref, flags...)},
		Notes: []string{
			"The disk stays online. Its speed can change once in 4 hours, so raise it in time before a move to larger machines.",
			"For new disks, set provisioned-iops-on-create and provisioned-throughput-on-create in their StorageClass.",
		},
	}
}
