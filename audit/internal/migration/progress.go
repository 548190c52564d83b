package migration

import (
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Stage says how far the volume is on its way to a series or machine type. It is empty for one that is no part of the work.
func (p *Planner) Stage(volume *record.Volume, to string) result.Stage {
	if !HoldsData(volume) {
		// Without the claims, a volume's claim may exist unseen.
		if volume.Form() == record.Unclaimed && p.cluster.Standing(volume) == result.VolumeUnknown && volume.Kept == nil {
			return result.StageUnknown
		}
		return ""
	}
	switch fit := p.Fit(volume, Target{To: to}); {
	case fit == table.Unknown:
		return result.StageUnknown
	case fit == table.No && p.pinned(volume, table.Machine{Type: to}.Series()):
		return result.StagePinned
	case fit == table.No:
		return result.StageAtRisk
	case volume.Move != "" || p.kept[[2]string{volume.Namespace, volume.Name}] == volume:
		return result.StageMoved
	}
	return result.StageCleanedUp
}

// pinned reports whether the volume is safe today, and stays so when the cluster has pools of the series.
func (p *Planner) pinned(volume *record.Volume, series string) bool {
	if p.cluster.Standing(volume) != result.VolumeOK {
		return false
	}
	// A plan closes the pools that it creates in the same way.
	closed := slices.ContainsFunc(p.cluster.Pools, func(pool record.Pool) bool { return record.ClosedByTaint(pool.Machine, pool.Taints, series) })
	guarded := p.cluster.Guard.ForClaim(volume.Namespace, volume.Name).Has(series) &&
		!slices.ContainsFunc(volume.Users(), func(user int) bool { return p.cluster.Workloads[user].Unguarded })
	if closed || guarded || volume.KeptOff.Has(series) || volume.Labelled {
		return true
	}
	ofSeries := func(machine table.Machine) bool { return machine.Series() == series }
	return p.keptOff(volume, series, func(name string) bool {
		return slices.ContainsFunc(p.cluster.Pools, func(pool record.Pool) bool { return pool.Name == name && ofSeries(pool.Machine) })
	})
}

// PinsFirst reports whether a plan pins the migration's workloads before they move, since neither a guard nor anything else keeps them safe.
func (p *Planner) PinsFirst(m *Migration) bool {
	series := table.Machine{Type: m.To}.Series()
	return !m.Started && slices.ContainsFunc(m.Disks, func(move Conversion) bool {
		unguarded := func(user int) bool { return !p.cluster.GuardKeepsOff(move.Volume, user, series) }
		return p.Stage(move.Volume, m.To) == result.StageAtRisk && slices.ContainsFunc(move.Volume.Users(), unguarded)
	})
}

// MovedTo returns the series that the claim of a kept volume is on now, or "".
func (p *Planner) MovedTo(old *record.Volume) string {
	present := p.kept[[2]string{old.Namespace, old.Kept.Claim}]
	if present == nil {
		return ""
	}
	return p.Today(present).Series()
}
