package audit

import (
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/programme"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Programme names the labels that order a move's clusters, and that name its teams.
type Programme = programme.Options

// reading returns an auditor that reads these of the optional sources, and no others.
func (a *Auditor) reading(sources ...inventory.Source) *Auditor {
	narrowed := *a
	narrowed.optional = sources
	return &narrowed
}

// ForSnapshot returns an auditor that also reads what a plan would.
func (a *Auditor) ForSnapshot() *Auditor { return a.reading(inventory.PlanningSources...) }

// sizing returns the optional sources that the speed of a new disk depends on.
func (a *Auditor) sizing() []inventory.Source {
	if a.options.Performance == result.Match {
		return nil
	}
	return []inventory.Source{inventory.Peaks}
}

// planning returns the optional sources of a plan.
func (a *Auditor) planning() []inventory.Source {
	return slices.Concat(a.sizing(), []inventory.Source{inventory.Quotas, inventory.Commitments, inventory.MachineTypes})
}

// noteMove records the peaks of the cluster's disks and, with a target, the pools that move.
func (a *Auditor) noteMove(reduced *record.Cluster, cluster *inventory.Cluster) {
	for _, volume := range reduced.Volumes {
		if peak := cluster.Project.Planning.PeakOf(volume.Ref); peak != nil {
			if reduced.Peaks == nil {
				reduced.Peaks = map[string]inventory.Peak{}
			}
			reduced.Peaks[volume.Key()] = *peak
		}
	}
	if a.to != nil {
		reduced.PoolMoves = programme.PoolMoves(cluster, *a.to, a.table)
	}
}
