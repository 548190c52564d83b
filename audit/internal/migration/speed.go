package migration

import (
	"slices"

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

type measure struct {
	speed   table.Speed
	lacking bool
}

// measuredTogether is Measured, except that an operator's volumes all get the highest of their peaks.
// One class makes their new disks, and the quiet standby's speed would not do for the primary.
func (p *Planner) measuredTogether(volume *record.Volume) (table.Speed, bool) {
	if len(p.cluster.Peaks) == 0 || !slices.ContainsFunc(volume.Users(), func(user int) bool { return p.parts[user] != nil }) {
		return p.Measured(volume)
	}
	g := p.groupOf(volume)
	if g.peak == nil {
		g.peak = &measure{}
		for _, other := range g.volumes {
			if HoldsData(other) {
				speed, measured := p.Measured(other)
				*g.peak = measure{g.peak.speed.Max(speed), g.peak.lacking || !measured}
			}
		}
	}
	return g.peak.speed, !g.peak.lacking && slices.ContainsFunc(g.volumes, HoldsData)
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
	if speed, measured := p.measuredTogether(volume); measured && asked != result.Match {
		d = demand{result.Measured, speed.Within(old.Speed)}
	}
	if asked == result.Baseline {
		d.basis = asked
	}
	return d
}

// sized returns the disk of a kind that meets the demand. More than the machine delivers would be paid for in vain.
func (p *Planner) sized(move Conversion, d demand, kind table.Disk, limit table.Speed) Disk {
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
