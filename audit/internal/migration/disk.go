package migration

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// leastRestoredGiB is the smallest Persistent Disk that gcloud creates.
const leastRestoredGiB = 10

// Disk is a disk with its size, speed and price. A figure that is not known is zero.
type Disk struct {
	table.Disk
	SizeGiB int64
	// Speed is what it delivers when it is alone on its machine.
	table.Speed
	// Provisioned holds its settings. A figure that its type does not take is zero.
	Provisioned table.Speed
	USDMonth    float64
	// Basis and BaselineUSDMonth are set on a new disk.
	Basis            result.Basis
	BaselineUSDMonth float64
}

// Result returns the disk as results show it.
func (d Disk) Result() result.Disk {
	return result.Disk{
		DiskType: d.Type, SizeGiB: d.SizeGiB, IOPS: d.IOPS, ThroughputMiB: d.ThroughputMiB,
		USDMonth: d.USDMonth, Basis: d.Basis, BaselineUSDMonth: d.BaselineUSDMonth,
	}
}

// Conversion is one volume's change of disk.
type Conversion struct {
	Volume *record.Volume
	// To is zero when no type would do.
	From, To Disk
	// Slower is set when the new disk or machine gives less than the old or, once measured, than it needs.
	Slower bool
	// Unknown is set when the table does not say whether the new machines attach the new disk.
	Unknown bool
	// anywhere is set when the new disk also attaches wherever the workload can land today.
	anywhere bool
}

func (p *Planner) disk(kind table.Disk, gib int64, provisioned, limit table.Speed) Disk {
	return Disk{
		Disk: kind, SizeGiB: gib, Speed: table.Delivers(kind.Type, gib, provisioned).Within(limit), Provisioned: provisioned,
		USDMonth: result.Cents(p.cluster.Judge.Table.Prices.Monthly(kind, gib, provisioned)),
	}
}

// provisioned returns the settings that the volume's disk has, or will get.
func (p *Planner) provisioned(volume *record.Volume) table.Speed {
	if class := p.cluster.StorageClass(volume.Class); volume.Future && class != nil {
		return provisionedBy(class, volume.SizeGiB)
	}
	// The API also reports a figure that only follows from the other one.
	_, most := table.Range(volume.Disk.Type, volume.SizeGiB, volume.Provisioned.IOPS)
	settings := volume.Provisioned
	if most.IOPS == 0 {
		settings.IOPS = 0
	}
	if most.ThroughputMiB == 0 {
		settings.ThroughputMiB = 0
	}
	return settings
}

// move picks the type that surely attaches; then one that needs no pin; then one that is no slower; then the most usual.
func (p *Planner) move(volume *record.Volume, target Target) Conversion {
	t, today, machines := p.cluster.Judge.Table, p.Today(volume), p.machines(volume, target)
	from := p.disk(volume.Disk, volume.SizeGiB, p.provisioned(volume), t.Cap(volume.Disk, today))
	best, bestRank := Conversion{Volume: volume, From: from}, -1
	demand := p.demandOf(volume, from)
	for _, kind := range alternatives(t, volume) {
		copied := &record.Volume{Disk: kind}
		answer := p.attachesAll(copied, machines)
		if answer == table.No {
			continue
		}
		move := Conversion{Volume: volume, From: from, Unknown: answer == table.Unknown}
		move.To = p.sized(move, demand, kind, p.limit(kind, p.takingOver(volume, today, target, machines)))
		move.Slower = move.To.Below(demand.needs)
		move.anywhere = p.attachesAll(copied, p.nearest(&record.Volume{Uses: volume.Uses, Zones: volume.Zones}, anyMachine)) == table.Yes
		rank := 0
		for _, good := range []bool{!move.Unknown, move.anywhere, !move.Slower} {
			if rank *= 2; good {
				rank++
			}
		}
		// Where each type is slower, the fastest loses least.
		if rank > bestRank || rank == bestRank && move.Slower && move.To.IOPS > best.To.IOPS {
			best, bestRank = move, rank
		}
	}
	return best
}

func anyMachine(table.Machine) bool { return true }

// takingOver narrows a plan's machines to the one that replaces today's.
func (p *Planner) takingOver(volume *record.Volume, today table.Machine, target Target, machines []table.Machine) []table.Machine {
	if len(machines) > 1 && target.Pools != nil {
		for _, pool := range p.poolsOf(volume) {
			if next, moves := target.Pools[pool.Pool]; moves && pool.Machine.Type == today.Type {
				return []table.Machine{next}
			}
		}
	}
	return machines
}

// alternatives returns the kinds of disk that keep the volume's replication and access modes, the most usual first.
// Hyperdisk Throughput is never one: it stays with one generation of machines.
func alternatives(t *table.Table, volume *record.Volume) []table.Disk {
	readMany, writeMany := slices.Contains(volume.Modes, corev1.ReadOnlyMany), slices.Contains(volume.Modes, corev1.ReadWriteMany)
	types := []string{table.Balanced, table.HighAvailability, "pd-balanced", "pd-ssd"}
	if readMany {
		types = append(types, "hyperdisk-ml")
	}
	var disks []table.Disk
	for _, name := range types {
		disk, facts := table.Disk{Type: name, Regional: volume.Disk.Regional}, t.DiskTypes[name]
		switch {
		case name == volume.Disk.Type:
		case !disk.Persistent() && facts.AlwaysRegional != disk.Regional:
		case readMany && !facts.ReadOnlyMany:
		case writeMany && (facts.SingleWriter || disk.Persistent()):
		default:
			disks = append(disks, t.New(disk))
		}
	}
	return disks
}

// TypeOn returns the type that a disk would have on a machine, by the table alone: its own, or the one that it must move to.
func TypeOn(t *table.Table, diskType string, machine table.Machine) string {
	own := table.Disk{Type: diskType}
	if t.Attach(own, machine).Answer != table.No {
		return diskType
	}
	for _, disk := range alternatives(t, &record.Volume{Disk: own}) {
		if t.Attach(disk, machine).Answer != table.No {
			return disk.Type
		}
	}
	return diskType
}

// Needed returns the volume's disk, and the same disk with no more speed than it was measured to need, or than any machine
// in its reach delivers. Both are zero when its settings are not known, or neither of those bounds is.
func (p *Planner) Needed(volume *record.Volume) (has, needed Disk) {
	settings, machines := p.provisioned(volume), slices.Concat(volume.AttachedTo, p.reach(volume))
	machines = slices.DeleteFunc(machines, func(machine table.Machine) bool { return p.attach(volume, machine) == table.No })
	limit := p.limit(volume.Disk, machines)
	if slices.ContainsFunc(volume.Uses, func(use record.Use) bool {
		return p.cluster.Reaches[use.Reach].Open || p.cluster.Reaches[use.Reach].Parked
	}) {
		limit = table.Speed{}
	}
	want, measured := p.Measured(volume)
	if settings == (table.Speed{}) || limit == (table.Speed{}) && !measured {
		return Disk{}, Disk{}
	}
	if !measured {
		want = settings
	}
	enough := table.Provision(volume.Disk.Type, volume.SizeGiB, want.Within(limit)).Within(settings)
	return p.disk(volume.Disk, volume.SizeGiB, settings, limit), p.disk(volume.Disk, volume.SizeGiB, enough, limit)
}
