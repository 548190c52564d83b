package guide

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Guide writes the steps of one cluster, as it is today.
type Guide struct {
	*Survey
	Cluster *judge.Cluster
	Planner *migration.Planner
	Fixer   *fix.Fixer
	// Covers reports whether a namespace is in view.
	Covers func(namespace string) bool
	// Unknown says why something may hold a pool unseen. While it is set, no command drains one.
	Unknown string

	steps []result.Fix
	// migrating holds the workloads whose disks must change.
	migrating map[name]bool
	// waitsFor names a successor that does not run. Until it does, no command moves anything.
	waitsFor string
}

// Steps returns what is left to do, in order.
func (g *Guide) Steps() []result.Fix {
	migrations := g.migrations()
	guarded := g.guard(migrations)
	g.pin(migrations)
	lateClass := g.defaultClass()
	for _, pool := range g.Pools {
		g.create(pool)
	}
	ready := len(g.steps)
	resume, finish := g.move(migrations)
	if guarded && len(migrations) > 0 {
		again := g.Fixer.Guard()
		again.Title = "Print the guard again, for the classes that the move has made"
		g.add(again)
	}
	repins := g.repins()
	for _, pool := range g.Pools {
		if g.open(pool) {
			continue
		}
		// A pod that is pinned to a pool which stays closed has nowhere to run.
		for i, step := range repins {
			repins[i] = result.Fix{Title: step.Title, Notes: []string{"Not before the taint is off pool " + pool.To.Name + ". Plan again then."}}
		}
	}
	g.add(slices.Concat(resume, repins, finish)...)
	for i := ready; i < len(g.steps) && g.waitsFor != ""; i++ {
		g.steps[i] = result.Fix{Title: g.steps[i].Title, Notes: []string{"Not before pool " + g.waitsFor + " runs."}}
	}
	for _, pool := range g.Pools {
		g.retire(pool)
	}
	g.add(lateClass...)
	return g.steps
}

func (g *Guide) add(steps ...result.Fix) { g.steps = append(g.steps, steps...) }

// reachable is the target without the pools that cannot move, whose workloads stay as they are.
func (g *Guide) reachable() migration.Target {
	target := g.Target()
	for _, pool := range g.Pools {
		if len(pool.lacks) > 0 {
			delete(target.Pools, pool.From.Name)
		}
	}
	return target
}

// migrations returns those with data to move, and then those with only claims that would get the old type.
func (g *Guide) migrations() []*migration.Migration {
	target := g.reachable()
	g.migrating = map[name]bool{}
	var all []*migration.Migration
	keep := func(m *migration.Migration) {
		for _, w := range m.Workloads {
			g.migrating[nameOf(w)] = true
		}
		if g.Covers(volumesOf(m)[0].Namespace) {
			all = append(all, m)
		}
	}
	for _, m := range g.Planner.All(target) {
		keep(m)
	}
	for _, volume := range slices.Concat(g.Cluster.Volumes, g.Cluster.Templates) {
		users := volume.Users()
		if volume.Future && len(users) > 0 && !g.migrating[nameOf(g.Cluster.Workloads[users[0]])] && g.Planner.Fit(volume, target) == table.No {
			keep(g.Planner.Of(volume, target))
		}
	}
	return all
}

func volumesOf(m *migration.Migration) []*record.Volume {
	var volumes []*record.Volume
	for _, move := range slices.Concat(m.Disks, m.Claims) {
		volumes = append(volumes, move.Volume)
	}
	return volumes
}

// guard adds the step that applies the guard, where the cluster can run one that is of use, and reports whether it will have one.
func (g *Guide) guard(migrations []*migration.Migration) bool {
	installed := g.Cluster.Guard
	if installed.Engine == "" || len(migrations) == 0 && !installed.Present {
		return false
	}
	if lacks, wrong := g.Cluster.GuardDrift(); len(lacks)+len(wrong)+len(installed.Faults) > 0 {
		g.add(g.Fixer.Guard())
	}
	return true
}

// pin keeps each workload that can reach a new pool, now or once it exists, off it, unless the guard does.
func (g *Guide) pin(migrations []*migration.Migration) {
	done := map[string]bool{}
	for _, m := range migrations {
		for _, volume := range volumesOf(m) {
			for _, use := range volume.Uses {
				w := g.Cluster.Workloads[use.Workload]
				unguarded := func(series string) bool { return !g.Cluster.GuardKeepsOff(volume, use.Workload, series) }
				if m.Started || done[w.Namespace+"/"+fix.Part(w)] || !slices.ContainsFunc(g.threats(volume, use), unguarded) {
					continue
				}
				done[w.Namespace+"/"+fix.Part(w)] = true
				g.add(g.Fixer.PinStep(use.Workload)...)
				if placed := g.placed[nameOf(w)]; placed != nil {
					placed.Reaches = false
				}
			}
		}
	}
}

// threats returns the series that a workload could land on, now or once their pools exist, and that cannot attach the volume.
func (g *Guide) threats(volume *record.Volume, use record.Use) []string {
	series := slices.Clone(g.exposed[nameOf(g.Cluster.Workloads[use.Workload])])
	for _, target := range g.Cluster.Outlook(volume, use).Refusing {
		series = append(series, target.Machine.Series())
	}
	return series
}

// defaultClass adds the step that makes new claims fit both kinds of pool. Where no class can, it returns a step for the end.
func (g *Guide) defaultClass() []result.Fix {
	if g.Cluster.Default == nil {
		return nil
	}
	class := *g.Cluster.Default
	class.Pools = slices.Clone(class.Pools)
	for _, pool := range g.leavingAmong(class.Pools) {
		class.Pools = append(class.Pools, &placement.Target{Pool: pool.To.Name, Machine: pool.machine()})
	}
	target := g.reachable()
	refuses := func(pool *placement.Target) bool {
		_, inPlan := target.Pools[pool.Pool]
		return (inPlan || g.created[pool.Pool]) && g.Cluster.Judge.Attach(g.Cluster.Key.Project, class.Disk, pool.Machine).Answer == table.No
	}
	if !slices.ContainsFunc(class.Pools, refuses) {
		return nil
	}
	if _, disk := g.Planner.DefaultClass(&class); disk.Type != migration.Dynamic || !placement.OlderThan(g.Cluster.Version, fix.DynamicSince) {
		g.add(g.Fixer.DefaultClass(&class, nil)[0])
		return nil
	}
	g.add(result.Fix{
		Title: fmt.Sprintf("Until the old pools are gone, pin each new workload with a claim of class %s to them", class.Name),
		Notes: []string{"The new machines do not attach its disks, and a class that fits both needs GKE " + fix.DynamicSince + "."},
	})
	class.Pools = slices.DeleteFunc(class.Pools, func(pool *placement.Target) bool { return g.leaving[pool.Pool] != nil })
	if _, disk := g.Planner.DefaultClass(&class); disk.Type == migration.Dynamic {
		return nil
	}
	return g.Fixer.DefaultClass(&class, nil)[:1]
}

func (g *Guide) creates() bool {
	return slices.ContainsFunc(g.Pools, func(pool *Pool) bool { return g.created[pool.To.Name] })
}

// poolsOf returns the old pools that a migration's workloads can land on or, for an idle claim, that are in its zones.
func (g *Guide) poolsOf(m *migration.Migration) []*Pool {
	var targets []*placement.Target
	reaches := map[int]bool{}
	for _, volume := range volumesOf(m) {
		for _, use := range volume.Uses {
			if !reaches[use.Reach] {
				reaches[use.Reach], targets = true, append(targets, g.Cluster.Reaches[use.Reach].Targets...)
			}
		}
	}
	if pools := g.leavingAmong(targets); len(pools) > 0 {
		return pools
	}
	// The pods of a half-moved workload may still run there, although its template no longer allows it.
	for _, pool := range g.Cluster.Pools {
		if pool.Serves(volumesOf(m)[0].Zones) {
			targets = append(targets, &placement.Target{Pool: pool.Name})
		}
	}
	return g.leavingAmong(targets)
}

// repins returns a step for each workload that only the old pools take, where no runbook changes that.
func (g *Guide) repins() []result.Fix {
	var steps []result.Fix
	done := map[name]bool{}
	for _, w := range g.stranded {
		id, called := nameOf(w.Workload), fix.Called(w.Workload)
		if done[id] || !g.Covers(w.Namespace) || g.migrating[id] && w.onlyVolumes {
			continue
		}
		done[id] = true
		step := result.Fix{
			Title: "Give " + called + " somewhere else to run",
			Notes: []string{"Its selector, tolerations, requests or volumes rule out the new pools, and another pin would not help."},
		}
		if g.oversized[id] {
			step.Notes = []string{"Its pods mount more disks than the new machines attach. Plan again with a larger machine type."}
		}
		if w.pin != nil && !g.migrating[id] {
			step = g.Fixer.RepinStep(w.Workload, *w.pin, w.tolerations)
		}
		step.Notes = append(step.Notes, g.armNotes(w.pools...)...)
		for _, pool := range w.pools {
			if pool.needsHands = pool.needsHands || len(step.Commands) == 0; !g.migrating[id] {
				pool.hold(called, false)
			}
		}
		steps = append(steps, step)
	}
	return steps
}
