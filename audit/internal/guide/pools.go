package guide

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// create adds the step that makes the pool's successor, or says why there is none.
func (g *Guide) create(pool *Pool) {
	old, series := pool.From.Name, pool.machine().Series()
	switch {
	case len(pool.lacks) > 0:
		g.add(result.Fix{
			Title: fmt.Sprintf("Choose another target for pool %s, or keep it: %s", old, words.List(pool.lacks)),
			Notes: []string{"Plan again with --to " + old + "=TYPE."},
		})
	case pool.From.AutoProvisioned:
		g.add(result.Fix{
			Title: fmt.Sprintf("Have the workloads on pool %s ask for %s", old, strings.ToUpper(series)),
			Notes: []string{fmt.Sprintf("GKE made that pool, and deletes it when it is empty. It makes the new one for pods that select %s=%s "+
				"or a ComputeClass of that series. A runbook sets that for the workload that it moves.", placement.FamilyLabel, series)},
		})
	case !pool.Exists:
		g.add(g.creation(pool))
	case pool.notRunning != "":
		g.waitsFor = pool.To.Name
		step := result.Fix{
			Title:    fmt.Sprintf("Get pool %s running, or delete it, and plan again: its status is %s", pool.To.Name, pool.notRunning),
			Notes:    []string{"The command says why. If a zone is out of these machines, try later, or reserve some."},
			Commands: []string{g.Fixer.NodePools("describe", pool.To.Name, "--format=value(statusMessage,conditions)")},
		}
		g.add(step)
	case pool.lacksZones():
		g.add(result.Fix{
			Title:    fmt.Sprintf("Extend pool %s to the zones of %s", pool.To.Name, old),
			Commands: []string{g.Fixer.NodePools("update", pool.To.Name, "--node-locations="+strings.Join(pool.opened().Zones, ","))},
		})
	}
	if why := pool.whyShort(); why != "" && pool.notRunning == "" {
		g.add(result.Fix{
			Title: fmt.Sprintf("Give pool %s room for the pods of %s", pool.To.Name, old), Notes: []string{why, "Uncordon any of its nodes too."},
			Commands: []string{g.Fixer.Grow(pool.opened(), pool.needsNodes)},
		})
	}
	for _, rule := range pool.classRules {
		g.add(g.Fixer.AddToClass(rule.class, rule.index, rule.pools, pool.To.Name))
	}
	if len(pool.daemons) > 0 {
		g.add(result.Fix{
			Title: fmt.Sprintf("Let DaemonSet %s run on pool %s too, if it is needed there", words.List(pool.daemons), pool.To.Name),
			Notes: append([]string{"Its selector or tolerations keep it off that pool."}, g.armNotes(pool)...),
		})
	}
}

func (g *Guide) creation(pool *Pool) result.Fix {
	next, machine := pool.To, pool.machine()
	step := result.Fix{Title: fmt.Sprintf("Create pool %s (%s) like %s, beside it", next.Name, next.MachineType, pool.From.Name)}
	if next.BootDiskType != "" && g.Cluster.Judge.Boot(g.Cluster.Key.Project, next.BootDiskType, machine).Answer == table.No {
		next.BootDiskType = g.Fixer.BootDisk(machine)
		step.Notes = append(step.Notes, fmt.Sprintf("Its boot disk is %s, as it cannot boot from %s.", next.BootDiskType, pool.To.BootDiskType))
	}
	if pool.nodes >= 0 {
		next.InitialNodes = divideUp(int64(pool.nodes), int64(max(len(next.Zones), 1)))
	}
	size := g.Cluster.Judge.Table.Size
	if had, has := int64(size(table.Machine{Type: pool.From.MachineType}).VCPUs), int64(size(machine).VCPUs); 0 < has && has < had {
		for _, count := range []*int64{&next.InitialNodes, &next.Scaling.Min, &next.Scaling.Max} {
			*count = divideUp(*count*had, has)
		}
		step.Notes = append(step.Notes, "Its machines are smaller, so it gets more nodes, with as many vCPUs in all.")
	}
	if next.InitialNodes < pool.needsNodes {
		next.InitialNodes = pool.needsNodes
		step.Notes = append(step.Notes, "It gets more nodes, since the pods request more than as many of these machines offer.")
	}
	if next.Autoscaled && next.Scaling.Max > 0 {
		next.Scaling.Max = max(next.Scaling.Max, next.InitialNodes*zonesCounted(next))
	}
	if len(pool.extraTaints()) > 0 {
		step.Notes = append(step.Notes, "It gets the taint that closes the other new pools, so that no workload needs a pin. A later step takes it off.")
	}
	step.Notes = append(step.Notes, g.armNotes(pool)...)
	if len(g.Crowded) > 0 {
		step.Notes = append(step.Notes, "The new machines attach fewer disks than some nodes hold today, so allow for more nodes.")
	}
	command, uncopied := g.Fixer.CreatePool(next, pool.described)
	switch {
	case !pool.described:
		step.Notes = append(step.Notes, "The old pool's settings were not all read. "+
			"Add its service account, scopes, autoscaling, Spot setting and network tags.")
	case len(uncopied) > 0:
		step.Notes = append(step.Notes, "Add what the command cannot copy from the old pool: "+strings.Join(uncopied, ", ")+".")
	}
	step.Commands = []string{command}
	return step
}

// zonesCounted returns the number of zones that the pool's bounds are for.
func zonesCounted(pool inventory.Pool) int64 {
	if pool.Scaling.Total {
		return int64(len(pool.Zones))
	}
	return 1
}

func (g *Guide) armNotes(pools ...*Pool) []string {
	if !slices.ContainsFunc(pools, func(pool *Pool) bool { return pool.taintedForArm(g.Cluster.Judge.Table) }) {
		return nil
	}
	return []string{"GKE taints Arm nodes with " + placement.ArmTaint.ToString() + ". A pod needs that toleration there, and images for arm64."}
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }

// open takes off the taints that have kept unmoved workloads off the successor, so that the old pool's other pods can go there.
func (g *Guide) open(pool *Pool) (opened bool) {
	var taints []string
	for _, taint := range pool.extraTaints() {
		taints = append(taints, taint.ToString())
	}
	if len(taints) == 0 {
		return true
	}
	step := result.Fix{
		Title: fmt.Sprintf("Take taint %s off pool %s, once all data has moved", words.List(taints), pool.To.Name),
		Notes: []string{"Pool " + pool.From.Name + " does not have it, so its other pods may not tolerate it."},
	}
	if pool.To.Name != pool.SuccessorName() {
		step.Notes = append(step.Notes, "If that pool is for something else, leave it, create one named "+pool.SuccessorName()+", and plan again.")
	}
	if g.Unknown == "" && g.waitsFor == "" && !slices.ContainsFunc(g.Pools, func(other *Pool) bool { return other.needsHands }) {
		step.Commands = []string{g.Fixer.SetTaints(pool.To.Name, pool.opened().Taints)}
	} else {
		pool.needsHands = true
	}
	g.add(step)
	return step.Commands != nil
}

// retire adds the steps that drain and delete an old pool. They have no commands while those could stop a workload for good.
func (g *Guide) retire(pool *Pool) {
	name := pool.From.Name
	if g.leaving[name] == nil {
		return
	}
	held := "Nothing holds it."
	if len(pool.HeldBy) > 0 {
		held = "It is still held by " + words.List(pool.HeldBy) + "."
	}
	if g.Unknown != "" || g.waitsFor != "" || pool.needsHands {
		step := result.Fix{Title: "Keep pool " + name + " for now", Notes: []string{"Plan again after the steps above, for the commands that drain it."}}
		if g.Unknown != "" {
			step.Notes = slices.Insert(step.Notes, 0, "Not all that holds it is known: "+g.Unknown+".")
		}
		if len(pool.HeldBy) > 0 {
			step.Notes = slices.Insert(step.Notes, 0, held)
		}
		g.add(step)
		return
	}
	if len(pool.HeldBy) > 0 {
		held += " The steps above end that."
	}
	g.add(result.Fix{
		Title: "Drain pool " + name + ", once nothing holds it", Commands: g.Fixer.Drain(pool.From),
		Notes: []string{held, "The drain keeps to disruption budgets, and stops at a pod without a controller. Evicted pods lose their emptyDir."},
	}, result.Fix{
		Title: "Delete pool " + name, Commands: []string{g.Fixer.NodePools("delete", name)},
		Notes: []string{"That is safe once the drain has ended, the evicted pods run again, and a new plan says that nothing holds it."},
	})
	if len(pool.namedBy) > 0 {
		g.add(result.Fix{Title: fmt.Sprintf("Take pool %s out of the priorities of ComputeClass %s", name, words.List(slices.Compact(pool.namedBy)))})
	}
}
