package audit

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

const notChecked = "Quota, capacity, and whether the machine type exists in each zone."

// Plan is a trial of new machine types that also says, for each cluster, what the move takes.
type Plan struct {
	*Trial
	to    change.MachineTypes
	moves map[result.Place]poolMoves
}

// poolMoves is what a cluster as it is today says of its move.
type poolMoves struct {
	moves []change.Move
	moved []inventory.Pool
	// crowded names the nodes that hold more disks than their new machine attaches.
	crowded []string
}

// ForPlan returns an auditor with the disk checks of ForChange.
func (a *Auditor) ForPlan() *Auditor {
	all := a.ForChange().checks
	return a.only(func(check *checks.Check) bool { return check.JudgesDisks() && slices.Contains(all, check) })
}

// Plan begins a plan. The auditor should come from ForPlan.
func (a *Auditor) Plan(view View, to change.MachineTypes) *Plan {
	return &Plan{Trial: a.Try(view, to), to: to, moves: map[result.Place]poolMoves{}}
}

// AddCluster is as for a Trial.
func (p *Plan) AddCluster(cluster *inventory.Cluster) {
	p.Trial.AddCluster(cluster)
	var found poolMoves
	guarded(func() { // The trial has recorded any panic.
		found.moves, found.moved = p.to.Moves(cluster)
		found.crowded = crowdedNodes(storage.NewIndex(cluster, p.after.auditor.table), found.moves)
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.moves[record.PlaceOf(cluster.Key)] = found
}

func crowdedNodes(index *storage.Index, moves []change.Move) []string {
	machines := map[string]table.Machine{}
	for _, move := range moves {
		machines[move.From.Name] = table.Machine{Type: move.To.MachineType}
	}
	var crowded []string
	for node, slots := range index.Slots() {
		if machine, ok := machines[node.Target().Pool]; ok {
			if used, room, fits := slots.Room(index.Table, machine); !fits {
				crowded = append(crowded, fmt.Sprintf("node %s holds %d disks, and %s takes %d", node.Name, used, machine.Type, room))
			}
		}
	}
	slices.Sort(crowded)
	return crowded
}

// Conclude gives the fleet as it would be. Each cluster is ready or unknown until BlockPlan has seen the findings that count.
func (p *Plan) Conclude() *Outcome {
	c := p.beginAfter()
	c.Result.Plan = &result.Plan{To: p.to.Targets(), Pools: p.to.Pools, Beside: p.to.Beside, Clusters: []result.ClusterPlan{}, NotChecked: notChecked}
	before := p.before.byPlace()
	c.each = func(cluster *judge.Cluster, findings []result.Finding) {
		c.plan(judgeCluster(c.judge, before[cluster.Place()]), cluster, findings, p.moves[cluster.Place()])
	}
	return withoutOutages(p.after.conclude(c))
}

// BlockPlan marks each cluster that has one of the findings, of high or above, as blocked.
func BlockPlan(plan *result.Plan, findings []result.Finding) {
	blocked := map[result.Place]bool{}
	for _, f := range findings {
		blocked[f.Place] = blocked[f.Place] || f.Severity.AtLeast(result.High)
	}
	for i, cluster := range plan.Clusters {
		if blocked[cluster.Place] {
			plan.Clusters[i].Status = result.PlanBlocked
		}
	}
}

// plan sums up one cluster's move from the findings that would then hold.
func (c *conclusion) plan(before judged, cluster *judge.Cluster, findings []result.Finding, today poolMoves) {
	poolsKnown := cluster.Crashes[wholeCluster] == "" && (cluster.Listed || len(cluster.Pools) > 0)
	if len(today.moves)+len(today.moved) == 0 && poolsKnown {
		return
	}
	plan := result.ClusterPlan{
		Place: cluster.Place(), Status: result.PlanReady, Moves: []result.PoolMove{}, BootDisks: []string{},
		AttachLimits: append([]string{}, today.crowded...),
	}
	var added, old []string
	successors := map[string]table.Machine{}
	for _, move := range today.moves {
		plan.Moves = append(plan.Moves, result.PoolMove{Pool: move.From.Name, From: move.From.MachineType, To: move.To.MachineType, NewPool: move.To.Name, Exists: move.Exists})
		added, old = append(added, move.To.Name), append(old, move.From.Name)
		successors[move.From.Name] = table.Machine{Type: move.To.MachineType}
	}
	for _, pool := range today.moved {
		successors[pool.Name] = table.Machine{Type: pool.MachineType}
	}
	saw := c.clusters[cluster.Place()]
	s := situation{added: words.List(added), old: words.List(old), beside: c.Result.Plan.Beside, checkUnknown: len(saw.undecided) > 0}
	target := migration.Target{Pools: successors}
	total := c.listMigrations(before, target)
	plan.MigrateGiB, s.migrating = total.GiB, total.Volumes
	s.pinning, s.stranded = c.countVolumes(&plan, cluster)
	c.countIdleClaims(&plan, before, target)
	s.unread = !poolsKnown || !cluster.Reads.Whole(inventory.Volumes) ||
		slices.ContainsFunc(c.checks, func(check *checks.Check) bool { return !saw.sawAllOf(check) })
	unknown := s.unread || s.checkUnknown || plan.UnknownVolumes > 0
	for _, f := range findings {
		switch {
		case f.Check == "boot-disk-incompatible" && f.Kind == "NodePool":
			plan.BootDisks = append(plan.BootDisks, f.Name)
		case f.Check == "boot-disk-incompatible" && f.Kind == "Cluster":
			plan.BootDisks = append(plan.BootDisks, placement.AutoProvisioner)
		case f.Check == checks.TooManyDisks:
			plan.AttachLimits, plan.OversizedPods = append(plan.AttachLimits, f.Summary), plan.OversizedPods+1
		case f.Check == "default-class-incompatible":
			s.badDefault = true
		}
	}
	for _, machine := range successors {
		_, known := c.table.Row(machine)
		unknown = unknown || !known
	}
	if unknown {
		plan.Status = result.PlanUnknown
	}
	plan.Steps = steps(plan, s)
	c.Result.Plan.Clusters = append(c.Result.Plan.Clusters, plan)
}

// countVolumes counts those that would break: for want of a pin, or of a pool that their workload matches.
func (c *conclusion) countVolumes(plan *result.ClusterPlan, cluster *judge.Cluster) (pinning, stranded int) {
	for _, volume := range c.volumesOf(cluster) {
		switch cluster.Standing(volume) {
		case result.VolumeUnknown:
			plan.UnknownVolumes++
		case result.VolumeAtRisk, result.VolumeBroken:
			plan.BlockedVolumes++
			if volume.Successor != nil {
				volume = cluster.Volumes[*volume.Successor]
			}
			if slices.ContainsFunc(volume.Uses, func(use record.Use) bool { return cluster.Stranded(volume, use) }) {
				stranded++
			} else {
				pinning++
			}
		}
	}
	return pinning, stranded
}

// countIdleClaims counts the claims without a workload that the new machines may not attach. Nothing says where their next pod lands.
func (c *conclusion) countIdleClaims(plan *result.ClusterPlan, before judged, target migration.Target) {
	for _, volume := range c.volumesOf(before.Cluster) {
		idle := before.Standing(volume) == result.VolumeUnused && volume.Kind == "PersistentVolumeClaim"
		if idle && before.planner.Fit(volume, target) != table.Yes {
			plan.UnknownVolumes++
			plan.UnusedClaims++
		}
	}
}

type situation struct {
	added, old                               string
	beside, unread, badDefault, checkUnknown bool
	migrating, pinning, stranded             int
}

// steps orders the move so that no pod is ever where its disk does not attach, in either direction.
func steps(plan result.ClusterPlan, s situation) []string {
	var steps []string
	step := func(when bool, format string, args ...any) {
		if when {
			steps = append(steps, fmt.Sprintf(format, args...))
		}
	}
	step(s.unread, "Fix the gaps in what was read, and plan again.")
	if len(plan.Moves) == 0 {
		step(!s.unread, "The move of the pools is finished: each has the new machines.")
		return steps
	}
	step(plan.UnknownVolumes > 0, "Look at the volumes that could not be judged (%d): they are unknown or unused in the result's list of volumes.", plan.UnknownVolumes)
	step(s.checkUnknown, "Look at what the checks could not decide: the report lists it under what was not covered.")
	step(s.pinning > 0, "Pin each workload in the findings to the machines that attach its disks today, before any new node exists.")
	step(s.migrating > 0 && !s.beside, "Do not replace %s in place: add the new pools beside the old ones, so that pinned workloads keep running.", s.old)
	step(s.badDefault, "Change the default StorageClass to one that fits both the old and the new pools.")
	step(len(plan.BootDisks) > 0, "Choose a boot disk type that the new machines take for %s.", words.List(plan.BootDisks))
	step(len(plan.AttachLimits) > 0, "Plan for more nodes or larger machines, since the new ones attach fewer disks.")
	step(true, "Create the new pools in the old ones' zones, with the same labels and taints.")
	step(s.migrating > 0, "One workload at a time, move its data with the script that its fleetaudit runbook command prints. "+
		"That also changes its pin, which keeps a Hyperdisk from landing back on an old pool.")
	step(s.stranded > 0, "Change the selectors of the stranded workloads to match the new pools, moving their data first where the new machines do not attach it.")
	step(s.beside, "Change any selector that still names %s, since the new pools have other names (here %s).", s.old, s.added)
	step(true, "Cordon and drain %s one node at a time, and delete the old pools only when a new audit has no finding for the cluster.", s.old)
	return steps
}
