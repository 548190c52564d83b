package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/guide"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// mostHolders bounds a pool's held_by, since a workload that can land anywhere holds every pool.
const mostHolders = 100

// planCluster sums up one cluster's move from the findings that would then hold, and adds its steps. The survey may be nil.
func (c *conclusion) planCluster(before judged, after *judge.Cluster, findings []result.Finding, survey *guide.Survey) {
	poolsKnown := survey != nil && after.Crashes[wholeCluster] == "" && (after.Listed || len(after.Pools) > 0)
	survey = cmp.Or(survey, &guide.Survey{})
	target := survey.Target()
	if len(target.Pools) == 0 && poolsKnown {
		return
	}
	plan := result.ClusterPlan{
		Place: after.Place(), Status: result.PlanReady, Moves: []result.PoolMove{}, BootDisks: []string{},
		AttachLimits: append([]string{}, survey.Crowded...), MigrateGiB: c.listMigrations(before, target).GiB,
	}
	c.countVolumes(&plan, after)
	c.countIdleClaims(&plan, before, target)
	countFindings(&plan, findings)

	// Each of these first steps is about something that is not known.
	var steps []result.Fix
	first := func(when bool, title string) {
		if when {
			steps = append(steps, result.Fix{Title: title})
		}
	}
	audited, unjudged := c.clusters[after.Place()], plan.UnknownVolumes
	first(!poolsKnown || !after.Reads.Whole(inventory.Volumes) ||
		slices.ContainsFunc(c.checks, func(check *checks.Check) bool { return !c.checkedWhole(after.Place(), check) }),
		"Fix the gaps in what was read, and plan again")
	first(unjudged > 0, fmt.Sprintf("Look at the volumes that could not be judged (%d): they are unknown or unused in the list of volumes", unjudged))
	first(len(audited.hasUnknowns) > 0, "Look at what the checks could not decide: the report lists it under what was not covered")
	first(c.anyUnknownSeries(target), "Add the new series under table.rows in the config, since its disks cannot be judged")
	switch {
	case plan.IdleToMove > 0:
		plan.Status = result.PlanBlocked
	case len(steps) > 0:
		plan.Status = result.PlanUnknown
	}

	g := &guide.Guide{Survey: survey, Cluster: before.Cluster, Planner: before.planner, Fixer: before.fixer, Covers: c.view.covers}
	switch {
	case len(c.view.Namespaces) > 0:
		g.Unknown = "only some namespaces were read"
	case before.UsersUnread():
		g.Unknown = "not all kinds of workload were read, which a runbook needs too"
	case len(steps) > 0:
		g.Unknown = "the first steps say what could not be read or judged"
	}
	steps = append(steps, g.Steps()...)
	for _, pool := range survey.Pools {
		plan.Moves = append(plan.Moves, result.PoolMove{
			Pool: pool.From.Name, From: pool.From.MachineType, To: pool.To.MachineType,
			NewPool: pool.To.Name, Exists: pool.Exists, HeldBy: pool.HeldBy[:min(len(pool.HeldBy), mostHolders)],
		})
	}
	if plan.Finished = len(steps) == 0 && len(c.view.Namespaces) == 0; plan.Finished {
		steps = []result.Fix{{Title: "The move is finished: the pools have the new machines, and no volume is left to move"}}
	}
	plan.SetSteps(steps)
	c.Result.Plan.Clusters = append(c.Result.Plan.Clusters, plan)
}

func (c *conclusion) anyUnknownSeries(target migration.Target) bool {
	for _, machine := range target.Pools {
		if _, known := c.table.Row(machine); !known {
			return true
		}
	}
	return false
}

func countFindings(plan *result.ClusterPlan, findings []result.Finding) {
	for _, f := range findings {
		switch {
		case f.Check == "boot-disk-incompatible" && f.Kind == "NodePool":
			plan.BootDisks = append(plan.BootDisks, f.Name)
		case f.Check == "boot-disk-incompatible" && f.Kind == "Cluster":
			plan.BootDisks = append(plan.BootDisks, placement.AutoProvisioner)
		case f.Check == checks.TooManyDisks:
			plan.AttachLimits, plan.OversizedPods = append(plan.AttachLimits, f.Summary), plan.OversizedPods+1
		}
	}
}

func (c *conclusion) countVolumes(plan *result.ClusterPlan, cluster *judge.Cluster) {
	for _, volume := range c.volumesOf(cluster) {
		switch cluster.Standing(volume) {
		case result.VolumeUnknown:
			plan.UnknownVolumes++
		case result.VolumeAtRisk, result.VolumeBroken:
			plan.BlockedVolumes++
		}
	}
}

// countIdleClaims counts the claims without a workload that must move, or may have to. No finding is about them.
func (c *conclusion) countIdleClaims(plan *result.ClusterPlan, before judged, target migration.Target) {
	for _, volume := range c.volumesOf(before.Cluster) {
		if before.Standing(volume) != result.VolumeUnused || volume.Form() != record.Claim {
			continue
		}
		switch fit := before.planner.Fit(volume, target); {
		case fit == table.No && migration.HoldsData(volume):
			plan.IdleToMove++
		case fit != table.Yes:
			plan.UnknownVolumes++
			plan.UnusedClaims++
		}
	}
}
