// Package programme adds up a fleet's move: what it costs, which quota it needs, in which order it goes, and whose work it is.
package programme

import (
	"cmp"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Options names the labels that arrange the work.
type Options struct {
	// WavesBy is a cluster or project label, and Waves holds its values in order.
	WavesBy string
	Waves   []string
	// Owner is a namespace, cluster or project label.
	Owner string
}

// Builder gathers the programme, one cluster at a time.
type Builder struct {
	options  Options
	table    *table.Table
	projects map[string]*record.Project
	clusters []*Cluster
	// needs holds what the move draws on each quota, by project.
	needs map[string]usage
}

// New begins a programme.
func New(options Options, t *table.Table, projects map[string]*record.Project) *Builder {
	return &Builder{options: options, table: t, projects: projects, needs: map[string]usage{}}
}

// Cluster is one cluster's part of the programme.
type Cluster struct {
	builder    *Builder
	place      result.Place
	labels     map[string]string
	namespaces map[string]map[string]string
	pools      []record.PoolMove
	total      result.Total
	unread     bool
	// manual holds the workloads that were counted as such. An operator's pods move one by one, in one procedure.
	manual map[[2]string]bool
}

// AddCluster counts a cluster with its pools.
func (b *Builder) AddCluster(cluster *record.Cluster) *Cluster {
	c := &Cluster{
		builder: b, place: cluster.Place(), labels: cluster.Labels, namespaces: cluster.NamespaceLabels, pools: cluster.PoolMoves,
		manual: map[[2]string]bool{}, unread: !cluster.VolumesRead(),
	}
	b.clusters = append(b.clusters, c)
	if b.needs[c.place.Project] == nil {
		b.needs[c.place.Project] = usage{}
	}
	for _, pool := range c.pools {
		b.needs[c.place.Project].addPool(b.table, pool, c.place.Location)
	}
	return c
}

// AddMigration counts a migration, and gives its rows their team. The first row gets its effort, so that rows add up.
func (c *Cluster) AddMigration(planner *migration.Planner, m *migration.Migration, rows []result.Migration) {
	if len(rows) == 0 {
		return
	}
	rows[0].Effort = effortOf(planner, m)
	if subject := [2]string{rows[0].Namespace, cmp.Or(rows[0].Workload, rows[0].Claim)}; (m.OwnWay() || len(rows[0].Blockers) > 0) && !c.manual[subject] {
		rows[0].Manual, c.manual[subject] = 1, true
	}
	for i := range rows {
		owner := c.builder.options.Owner
		rows[i].Team = cmp.Or(c.namespaces[rows[i].Namespace][owner], c.label(owner))
		c.total.Add(rows[i])
	}
	for _, move := range m.Disks {
		c.builder.needs[c.place.Project].addMove(move, !m.OwnWay(), c.place.Location)
	}
}

// label returns the cluster's label or, without that, its project's. Google Cloud's keys are in lower case.
func (c *Cluster) label(key string) string {
	key = strings.ToLower(key)
	return cmp.Or(c.labels[key], c.builder.project(c.place.Project).Labels[key])
}

func (b *Builder) project(id string) *record.Project {
	return cmp.Or(b.projects[id], &record.Project{})
}

// effortOf follows the runbook: a StatefulSet's replicas move one by one, and any other workload stops as a whole.
func effortOf(planner *migration.Planner, m *migration.Migration) result.Effort {
	var effort result.Effort
	pinFirst := planner.PinsFirst(m)
	for _, w := range m.Workloads {
		pods := int(w.Replicas)
		switch {
		case w.OneClaimEach():
			effort.Restarts += min(len(m.Disks[0].Volume.AttachedTo), 1)
			continue
		case w.Kind == "CronJob" || pods == 0:
			continue
		case w.Kind == "StatefulSet" && pods > 1 && len(m.Workloads) == 1:
			effort.Restarts += min(pods, len(m.Disks)) // Replicas that have moved stay up.
		case m.OwnWay():
			effort.Restarts += pods
		default:
			effort.Restarts, effort.Down = effort.Restarts+pods, effort.Down+1
		}
		if pinFirst {
			effort.Restarts += pods
		}
	}
	return effort
}

// Finish returns the programme, and tells each migration its wave.
func (b *Builder) Finish(migrations []result.Migration) *result.Programme {
	p := &result.Programme{
		Machines: b.machines(b.clusters), Commitments: b.commitments(), Quota: []result.Quota{}, Waves: []result.Wave{},
		WavesBy: b.options.WavesBy, Owner: b.options.Owner,
	}
	for _, project := range sortedKeys(b.needs) {
		p.Quota = append(p.Quota, b.Quota(project)...)
	}
	waveOf := map[result.Place]int{}
	for i, w := range b.waves() {
		p.Waves = append(p.Waves, result.Wave{Name: w.name, Machines: b.machines(w.clusters)})
		for _, c := range w.clusters {
			p.Waves[i].Clusters, waveOf[c.place] = append(p.Waves[i].Clusters, c.place), i
		}
	}
	for i := range migrations {
		wave := &p.Waves[waveOf[migrations[i].Place]]
		migrations[i].Wave = wave.Name
		wave.Add(migrations[i])
	}
	return p
}
