package audit

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

const notChecked = "Quota, capacity, and whether the machine type exists in each zone."

// plan sums up one cluster's move from the findings that would then hold.
func (c *conclusion) plan(cluster *judge.Cluster, findings []result.Finding, saw *seen) {
	plan := result.ClusterPlan{Place: cluster.Place(), Status: result.PlanReady, Moves: []result.PoolMove{}, BootDisks: []string{}, AttachLimits: []string{}}
	var added, old []string
	for _, pool := range cluster.Pools {
		if pool.Move != nil {
			plan.Moves = append(plan.Moves, result.PoolMove{Pool: pool.Move.Pool, From: pool.Move.From, To: pool.Machine.Type})
			plan.AttachLimits = append(plan.AttachLimits, slices.Concat(pool.Unfit, pool.Overflows)...)
			plan.OversizedPods += len(pool.Unfit)
			added, old = append(added, pool.Name), append(old, pool.Move.Pool)
		}
	}
	poolsKnown := cluster.Crashes[wholeCluster] == "" && (cluster.Listed || len(cluster.Pools) > 0)
	if len(plan.Moves) == 0 && poolsKnown {
		return
	}
	counts := c.countVolumes(&plan, cluster)
	for _, f := range findings {
		if f.Check == "boot-disk-incompatible" && f.Kind == "NodePool" {
			plan.BootDisks = append(plan.BootDisks, f.Name)
		} else if f.Check == "boot-disk-incompatible" && f.Kind == "Cluster" {
			plan.BootDisks = append(plan.BootDisks, placement.AutoProvisioner)
		}
	}
	blind := !poolsKnown || !cluster.Reads.Whole(inventory.Volumes) || slices.ContainsFunc(c.checks, func(check *checks.Check) bool { return !saw.sawAllOf(check) })
	switch {
	case plan.OversizedPods > 0 || slices.ContainsFunc(findings, func(f result.Finding) bool { return f.Severity.AtLeast(result.High) }):
		plan.Status = result.PlanBlocked
	case blind || len(saw.undecided) > 0 || plan.UnknownVolumes > 0 || slices.ContainsFunc(findings, func(f result.Finding) bool { return f.Check == "series-unknown" && slices.Contains(added, f.Name) }):
		plan.Status = result.PlanUnknown
	}
	plan.Steps = steps(plan, situation{
		added: fix.List(added), old: fix.List(old), beside: c.options.Plan.Beside, blind: blind, undecided: len(saw.undecided) > 0, volumeCounts: counts,
		badDefault: slices.ContainsFunc(findings, func(f result.Finding) bool { return f.Check == "default-class-incompatible" }),
	})
	c.Result.Plan.Clusters = append(c.Result.Plan.Clusters, plan)
}

type volumeCounts struct{ stranded, migrating, heldBack int }

func (c *conclusion) countVolumes(plan *result.ClusterPlan, cluster *judge.Cluster) (counts volumeCounts) {
	for _, volume := range c.volumesOf(cluster) {
		switch cluster.Standing(volume) {
		case result.VolumeUnused:
			plan.UnknownVolumes++
			plan.UnusedClaims++
		case result.VolumeUnknown:
			plan.UnknownVolumes++
		case result.VolumeAtRisk:
			plan.BlockedVolumes++
			if volume.Successor != nil {
				volume = cluster.Volumes[*volume.Successor] // An ephemeral claim has no data to move.
			}
			if slices.ContainsFunc(volume.Uses, func(use record.Use) bool { return cluster.Stranded(volume, use) }) {
				counts.stranded++
			} else {
				counts.migrating++
			}
			if refusedByNewPool(cluster, volume) {
				plan.MigrateGiB += volume.SizeGiB
			}
		default:
			if c.options.Plan.Beside && heldBack(cluster, volume) {
				counts.heldBack++
				plan.MigrateGiB += volume.SizeGiB
			}
		}
	}
	return counts
}

// heldBack reports whether a volume is safe only while the old pools last: a user of it reaches
// nothing but pools whose successors cannot attach it.
func heldBack(cluster *judge.Cluster, volume *record.Volume) bool {
	outlasts := func(target placement.Target) bool {
		return !slices.ContainsFunc(cluster.Pools, func(pool record.Pool) bool {
			return pool.Move != nil && pool.Move.Pool == target.Pool && refuses(cluster, pool, volume)
		})
	}
	return slices.ContainsFunc(volume.Uses, func(use record.Use) bool {
		targets := cluster.Reaches[use.Reach].Targets
		return len(targets) > 0 && !slices.ContainsFunc(targets, outlasts)
	})
}

func refusedByNewPool(cluster *judge.Cluster, volume *record.Volume) bool {
	return slices.ContainsFunc(cluster.Pools, func(pool record.Pool) bool { return pool.Move != nil && refuses(cluster, pool, volume) })
}

// refuses reports whether the pool cannot attach data that exists.
func refuses(cluster *judge.Cluster, pool record.Pool, volume *record.Volume) bool {
	return !volume.Future && cluster.Judge.Volume(cluster.Key.Project, volume, pool.Machine).Answer == table.No
}

type situation struct {
	added, old                string
	beside, blind, badDefault bool
	undecided                 bool
	volumeCounts
}

// steps orders the move so that no pod is ever where its disk does not attach, in either direction.
func steps(plan result.ClusterPlan, s situation) []string {
	var steps []string
	step := func(when bool, format string, args ...any) {
		if when {
			steps = append(steps, fmt.Sprintf(format, args...))
		}
	}
	step(s.blind, "Fix the gaps in what was read, and plan again.")
	if len(plan.Moves) == 0 {
		return steps
	}
	step(plan.UnknownVolumes > 0, "Look at the volumes that could not be judged (%d): they are unknown or unused in the result's list of volumes.", plan.UnknownVolumes)
	step(s.undecided, "Look at what the checks could not decide: the report lists it under what was not covered.")
	step(s.migrating > 0, "Pin each workload in the findings to the machines that attach its disks today, before any new node exists.")
	step(s.migrating > 0 && !s.beside, "Do not replace %s in place: add the new pools beside the old ones, so that pinned workloads keep running.", s.old)
	step(s.badDefault, "Change the default StorageClass to one that fits both the old and the new pools.")
	step(len(plan.BootDisks) > 0, "Choose a boot disk type that the new machines take for %s.", fix.List(plan.BootDisks))
	step(len(plan.AttachLimits) > 0, "Plan for more nodes or larger machines, since the new ones attach fewer disks.")
	step(true, "Create the new pools in the old ones' zones, with the same labels and taints.")
	step(s.migrating > 0, "One workload at a time: stop it, move its data, change its pin to the new series, and start it. "+
		"The new pin keeps a Hyperdisk from landing back on an old pool.")
	step(s.stranded > 0, "Change the selectors of the stranded workloads to match the new pools, moving their data first where the new machines do not attach it.")
	step(s.heldBack > 0, "Move the data of the volumes that are held to %s and that the new machines do not attach (%d), and change each workload's selector "+
		"only with its data. The same plan without --beside names them.", s.old, s.heldBack)
	step(s.beside, "Change any selector that still names %s, since the new pools have other names (here %s).", s.old, s.added)
	step(true, "Cordon and drain %s one node at a time, and delete the old pools only when a new audit has no finding for the cluster.", s.old)
	return steps
}
