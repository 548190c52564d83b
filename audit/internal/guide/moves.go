package guide

import (
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// move adds the steps that move the data: one runbook for all that it can move, and a step for each of the rest.
// It returns those that resume operators, and those that delete the old disks.
func (g *Guide) move(migrations []*migration.Migration) (resume, finish []result.Fix) {
	var scripted []*migration.Migration
	var byHand []result.Fix
	cleanUp := result.Fix{
		Title: "Delete the old disks, once you have checked the data on the new ones",
		Notes: []string{"After that there is no rollback. A rollback needs the old pool too."},
	}
	pending := map[string]bool{}
	for _, m := range migrations {
		oversized := slices.ContainsFunc(m.Workloads, func(w *record.Workload) bool { return g.oversized[nameOf(w)] })
		subject, inRunbook := fix.SubjectOf(m), fix.InRunbook(m) && !oversized
		held := subject.String()
		if len(m.Workloads) > 0 && m.Workloads[0].OneClaimEach() {
			held = fix.Called(m.Workloads[0])
		}
		for _, pool := range g.poolsOf(m) {
			pool.hold(held, !inRunbook)
		}
		if pending[subject.Mark()] = true; inRunbook {
			scripted = append(scripted, m)
			continue
		}
		step := g.Fixer.MoveStep(m)
		switch {
		case oversized:
			step = result.Fix{Title: step.Title, Notes: []string{"Not to these machines: its pods would not start there."}}
		case len(m.Disks) == 0 && g.creates():
			// Its commands would come after a pin that they know nothing of.
			step = result.Fix{Title: step.Title, Notes: []string{"Plan again once the new pools exist, for the commands."}}
		case m.OwnWay() && len(step.Commands) > 0:
			cleanUp.Commands = append(cleanUp.Commands, g.Fixer.DeleteReleased(m)...)
		}
		// An operator's runbook covers all its node pools.
		if !slices.ContainsFunc(byHand, func(other result.Fix) bool { return other.Title == step.Title }) {
			byHand = append(byHand, step)
		}
	}
	if len(scripted) > 0 {
		var steps []result.Fix
		var commands []string
		steps, resume, commands = g.Fixer.RunbookSteps(scripted, g.takesAll(scripted), func(w *record.Workload) *fix.Placement { return g.placed[nameOf(w)] })
		g.add(steps...)
		if cleanUp.Commands = append(commands, cleanUp.Commands...); slices.ContainsFunc(scripted, (*migration.Migration).ByClaim) {
			cleanUp.Notes = append(cleanUp.Notes, "An idle claim keeps its old disk until a pod has used the new one, unless you add --unused.")
		}
	}
	g.add(byHand...)
	for _, volume := range g.Cluster.Volumes {
		if volume.Kept == nil || pending[volume.Move] || !g.Covers(volume.Namespace) {
			continue
		}
		if command := g.Fixer.RunbookOfKept(volume); command != "" {
			pending[volume.Move], cleanUp.Commands = true, append(cleanUp.Commands, g.Fixer.Script(command, volume.Move, "finish")...)
		} else {
			finish = append(finish, g.Fixer.Finish(volume))
		}
	}
	if len(cleanUp.Commands) > 0 {
		finish = append(finish, cleanUp)
	}
	return resume, finish
}

// takesAll reports whether these are just what runbook --all would move.
func (g *Guide) takesAll(scripted []*migration.Migration) bool {
	to, subjects := scripted[0].To, map[fix.Subject]bool{}
	for _, m := range scripted {
		if subjects[fix.SubjectOf(m)] = true; m.To != to {
			return false
		}
	}
	return len(scripted) > 1 && !slices.ContainsFunc(g.Planner.All(migration.Target{To: to}), func(m *migration.Migration) bool {
		return m.Scripted() && !subjects[fix.SubjectOf(m)]
	})
}
