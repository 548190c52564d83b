package audit

import (
	"cmp"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// judged is one cluster's records, with what decides and words their migrations.
type judged struct {
	*judge.Cluster
	planner *migration.Planner
	fixer   *fix.Fixer
}

func judgeCluster(j *judge.Judge, cluster *record.Cluster) judged {
	verdicts := j.Cluster(cluster)
	planner := migration.New(verdicts)
	return judged{verdicts, planner, fix.New(verdicts, planner)}
}

// listMigrations adds the cluster's volumes that must move to the result, and returns their total.
func (c *conclusion) listMigrations(cluster judged, target migration.Target) result.Total {
	work, counted := c.programme.AddCluster(cluster.Cluster.Cluster), 0
	r, own := c.Result, result.ClusterTotal{Place: cluster.Place()}
	var rows []result.Migration
	for _, m := range cluster.planner.All(target) {
		runbook, byClaim, blockers := cluster.fixer.Runbook(m), m.ByClaim(), m.Blockers.Reasons()
		for _, move := range m.Disks {
			volume := move.Volume
			row := result.Migration{
				Place: own.Place, Namespace: volume.Namespace, PersistentVolume: volume.PV,
				From: move.From.Result(), To: move.To.Result(), Slower: move.Slower, Runbook: runbook, Blockers: blockers,
			}
			if m.Blockers.Firm() {
				row.Runbook = ""
			} else if byClaim {
				row.Runbook = cluster.fixer.RunbookOfClaim(volume, m.To)
			}
			if volume.Form() == record.Claim {
				row.Claim = volume.Name
			}
			if users := volume.Users(); len(users) > 0 {
				row.Workload = cluster.Workloads[users[0]].String()
			}
			if c.view.covers(row.Namespace) {
				rows = append(rows, row)
			}
		}
		work.AddMigration(cluster.planner, m, rows[counted:])
		counted = len(rows)
	}
	slices.SortStableFunc(rows, func(a, b result.Migration) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Workload, b.Workload))
	})
	if r.MigrationTotals == nil {
		r.MigrationTotals = &result.MigrationTotals{PriceRegion: c.table.Prices.Region, PriceDate: c.table.Prices.Date}
	}
	for _, row := range rows {
		own.Add(row)
		r.MigrationTotals.Add(row)
	}
	if len(rows) > 0 {
		r.Migrations, r.MigrationTotals.Clusters = append(r.Migrations, rows...), append(r.MigrationTotals.Clusters, own)
	}
	return own.Total
}

// noteMachinesBefore tells each volume of the changed fleet where it runs today, since that is the speed that a move must keep.
func (p *Plan) noteMachinesBefore(j *judge.Judge) {
	before := p.before.byPlace()
	for _, after := range p.after.clusters {
		guarded(func() { // The audit of the cluster meets any panic again.
			today := judgeCluster(j, before[after.Place()])
			volumes := map[string]*record.Volume{}
			for _, volume := range today.Volumes {
				volumes[volume.Key()] = volume
			}
			for _, volume := range j.Cluster(after).Volumes {
				if same := volumes[volume.Key()]; same != nil && !same.Future {
					volume.Before = today.planner.Today(same)
				}
			}
		})
	}
}

func (r *Records) byPlace() map[result.Place]*record.Cluster {
	clusters := map[result.Place]*record.Cluster{}
	for _, cluster := range r.clusters {
		clusters[cluster.Place()] = cluster
	}
	return clusters
}
