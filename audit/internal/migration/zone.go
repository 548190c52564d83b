package migration

import (
	"cmp"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// ToZone returns the migration that a volume is part of, when the chosen volumes go to another zone with the type that they have.
// It leaves out the workloads that the mover cannot stop. Their pods wait for a zone, and do not run.
func (p *Planner) ToZone(volume *record.Volume, chosen []*record.Volume, zone string) *Migration {
	g, m := p.groupOf(volume), &Migration{Blockers: p.Unread()}
	for _, user := range g.users {
		if w := p.cluster.Workloads[user]; !w.Owner.Controlled() && m.unstoppable(w) == "" {
			m.Workloads = append(m.Workloads, w)
		}
	}
	for _, v := range g.volumes {
		switch {
		case !slices.Contains(chosen, v) || !HoldsData(v) || slices.Contains(v.Zones, zone):
		case v.Ref.Regional || v.Template != "" || v.Disk.Type == "":
			m.byHand("volume %s is no claim with a zonal disk of a known type", v)
		case inventory.RegionOf(zone) != inventory.RegionOf(cmp.Or(p.cluster.Key.Location, zone)):
			m.Blockers.Addf("zone %s is outside the cluster's region", zone)
		default:
			disk := p.disk(v.Disk, v.SizeGiB, p.provisioned(v), table.Speed{})
			m.Disks = append(m.Disks, Conversion{Volume: v, From: disk, To: disk})
		}
	}
	p.blockCopies(m)
	return m
}
