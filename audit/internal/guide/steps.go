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
}

// Steps returns what is left to do, in order.
func (g *Guide) Steps() []result.Fix {
	migrations := g.migrations()
	g.pin(migrations)
	lateClass := g.defaultClass()
	for _, pool := range g.Pools {
		g.create(pool)
	}
	finish := g.move(migrations)
	repins := g.repins()
	for _, pool := range g.Pools {
		g.open(pool)
	}
	g.add(repins...)
	g.add(finish...)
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
	for _, move := range slices.Concat(m.Moves, m.Claims) {
		volumes = append(volumes, move.Volume)
	}
	return volumes
}

// pin keeps each workload that can reach a new pool, now or once it exists, off it.
func (g *Guide) pin(migrations []*migration.Migration) {
	done := map[int]bool{}
	for _, m := range migrations {
		for _, volume := range volumesOf(m) {
			for _, use := range volume.Uses {
				exposed := g.exposed[nameOf(g.Cluster.Workloads[use.Workload])] || len(g.Cluster.Outlook(volume, use).Refusing) > 0
				if exposed && !m.Started && !done[use.Workload] {
					done[use.Workload] = true
					g.add(g.Fixer.PinStep(use.Workload)...)
				}
			}
		}
	}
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

// move adds a step for each migration, and returns those that delete the old disks.
func (g *Guide) move(migrations []*migration.Migration) []result.Fix {
	var finish []string
	pending := map[string]bool{}
	for _, m := range migrations {
		subject := fix.SubjectOf(m)
		step, scripted := g.Fixer.MoveStep(m)
		if slices.ContainsFunc(m.Workloads, func(w *record.Workload) bool { return g.oversized[nameOf(w)] }) {
			step, scripted = result.Fix{Title: step.Title, Notes: []string{"Not to these machines: its pods would not start there."}}, false
		}
		if len(m.Moves) == 0 && !scripted && g.creates() {
			// Its commands would come after a pin that they know nothing of.
			step = result.Fix{Title: step.Title, Notes: []string{"Plan again once the new pools exist, for the commands."}}
		}
		g.add(step)
		for _, pool := range g.poolsOf(m) {
			pool.hold(subject.String(), !scripted)
		}
		if pending[subject.Mark()] = true; scripted {
			finish = append(finish, g.Fixer.Script(g.Fixer.Runbook(m), subject.Mark(), "finish")...)
		}
	}
	var byHand []result.Fix
	for _, volume := range g.Cluster.Volumes {
		if volume.Kept == nil || pending[volume.Move] || !g.Covers(volume.Namespace) {
			continue
		}
		if command := g.Fixer.RunbookOfKept(volume); command != "" {
			pending[volume.Move], finish = true, append(finish, g.Fixer.Script(command, volume.Move, "finish")...)
		} else {
			byHand = append(byHand, g.Fixer.Finish(volume))
		}
	}
	if len(finish) == 0 {
		return byHand
	}
	return append(byHand, result.Fix{
		Title: "Delete the old disks, once you have checked the data on the new ones", Commands: finish,
		Notes: []string{"After that there is no rollback. A rollback needs the old pool too."},
	})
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
			step = g.Fixer.RepinStep(w.Workload, *w.pin)
		}
		for _, pool := range w.pools {
			if pool.needsHands = pool.needsHands || len(step.Commands) == 0; !g.migrating[id] {
				pool.hold(called, false)
			}
		}
		steps = append(steps, step)
	}
	return steps
}
