package migration

import (
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Measured returns the volume's peak and a quarter more, if it has been measured.
func (p *Planner) Measured(volume *record.Volume) (speed table.Speed, measured bool) {
	peak, measured := p.cluster.Peaks[volume.Key()]
	withRoom := func(value, unit int64) int64 { return (5*value + 4*unit - 1) / (4 * unit) }
	return table.Speed{IOPS: withRoom(peak.Ops, 1), ThroughputMiB: withRoom(peak.Bytes, 1<<20)}, measured
}

// demand is what a new disk is sized by.
type demand struct {
	basis result.Basis
	// needs is the speed below which it counts as slower.
	needs table.Speed
}

func (p *Planner) demandOf(volume *record.Volume, old Disk) demand {
	d := demand{basis: result.Match, needs: old.Speed}
	asked := p.cluster.Judge.Performance
	if speed, measured := p.Measured(volume); measured && asked != result.Match {
		d = demand{result.Measured, speed.Within(old.Speed)}
	}
	if asked == result.Baseline {
		d.basis = asked
	}
	return d
}

// sized returns the disk of a kind that meets the demand. More than the machine delivers would be paid for in vain.
func (p *Planner) sized(move Move, d demand, kind table.Disk, limit table.Speed) Disk {
	gib := max(move.From.SizeGiB, p.cluster.Judge.Table.LeastGiB(kind))
	if kind.Persistent() && !move.Volume.Future {
		gib = max(gib, leastRestoredGiB)
	}
	with := func(want table.Speed) Disk {
		return p.disk(kind, gib, table.Provision(kind.Type, gib, want.Within(limit)), limit)
	}
	match := move.From.Speed
	if match == (table.Speed{}) {
		match = table.Defaults(kind.Type, gib)
	}
	baseline := with(table.Speed{})
	disk := baseline
	switch d.basis {
	case result.Match:
		disk = with(match)
	case result.Measured:
		disk = with(d.needs.Within(match))
	}
	disk.Basis, disk.BaselineUSDMonth = d.basis, baseline.USDMonth
	return disk
}
