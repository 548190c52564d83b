package fleet

import (
	"strconv"
	"time"

	container "google.golang.org/api/container/v1"
)

// faultSpace is the namespace of what the faults add.
const faultSpace = "legacy"

// faults holds one way to break a cluster for each check that the scale alone does not set off.
var faults = []func(*generator){
	(*generator).rejectAttach,
	(*generator).strandVolume,
	(*generator).claimTooLittle,
	(*generator).keepStockDefault,
	(*generator).bootFromPersistentDisk,
	(*generator).useUnknownSeries,
	(*generator).contradictTable,
	(*generator).loseDisk,
	(*generator).orphanDisk,
	(*generator).fillSlots,
	(*generator).detachBehindKubernetes,
	(*generator).replaceVM,
	(*generator).dropLabel,
	(*generator).dropTaint,
	(*generator).forgetGrant,
	(*generator).useHostNetwork,
	(*generator).dropGroupMember,
}

// isolated adds a pool that other workloads do not tolerate, so that one fault causes no other.
func (g *generator) isolated(name, machineType string, nodes int, edit ...func(*container.NodePool)) *Pool {
	return g.Pool(name, machineType, nodes, append(edit, Taint("dedicated", name))...)
}

func confine(w *Workload, pool *Pool) *Workload {
	tolerate(w, pool)
	w.Spec.NodeSelector = map[string]string{PoolLabel: pool.API.Name}
	return w
}

func (g *generator) rejectAttach() {
	pool := g.isolated("migrated", "n4-standard-4", 1)
	w := confine(g.StatefulSet(faultSpace, "rejected", "pd-ssd"), pool)
	w.StuckOn(pool.Nodes[0])
	w.Volumes[0].RejectOn(pool.Nodes[0], "")
}

func (g *generator) strandVolume() {
	confine(g.StatefulSet(faultSpace, "stranded", "pd-balanced", InZone(g.zones(3)[2])), g.Pools[0])
}

func (g *generator) claimTooLittle() {
	claim := g.PendingClaim(faultSpace, "tiny", g.Class("hyperdisk-balanced", "hyperdisk-balanced").Name, "1Gi")
	confine(g.Deployment(faultSpace, "tiny", claim.Name), g.isolated("small-claims", "n4-standard-4", 0))
}

func (g *generator) keepStockDefault() {
	dynamic, stock := g.Class("dynamic-rwo", ""), g.Class("standard-rwo", "")
	dynamic.Annotations, stock.Annotations = nil, dynamic.Annotations
}

func (g *generator) bootFromPersistentDisk() {
	g.isolated("wrong-boot", "c4-standard-4", 0, func(pool *container.NodePool) { pool.Config.DiskType = "pd-balanced" })
}

func (g *generator) useUnknownSeries() { g.isolated("preview", "q9-standard-4", 0) }

// contradictTable uses a series and a type that nothing else does, since the fleet learns from it.
func (g *generator) contradictTable() {
	pool := g.isolated("allowlisted", "c3d-standard-4", 1)
	confine(g.StatefulSet(faultSpace, "contradicting", "pd-standard"), pool).RunOn(pool.Nodes[0])
}

func (g *generator) loseDisk() {
	g.Project.RemoveDisk(g.Volume(faultSpace, "lost", "pd-balanced").Disk)
}

func (g *generator) orphanDisk() {
	volume := g.Volume(faultSpace, "forgotten", "pd-balanced")
	g.Remove(volume.Claim, volume.PV)
	volume.Disk.CreationTimestamp = g.Project.fleet.Now.AddDate(0, -6, 0).Format(time.RFC3339)
}

func (g *generator) fillSlots() {
	pool := g.isolated("crowded", "c4-standard-2", 1)
	w := confine(g.StatefulSet(faultSpace, "crowd", "hyperdisk-balanced"), pool)
	for range pool.machine().attachLimit() {
		w.RunOn(pool.Nodes[0])
	}
}

func (g *generator) detachBehindKubernetes() {
	pool := g.isolated("detached", "n2-standard-4", 1)
	w := confine(g.StatefulSet(faultSpace, "detached", "pd-balanced"), pool)
	w.RunOn(pool.Nodes[0])
	w.Volumes[0].DetachDisk(pool.Nodes[0])
}

func (g *generator) replaceVM() {
	node := g.isolated("recreated", "e2-standard-4", 1).Nodes[0]
	node.Object.Annotations[instanceIDAnnotation] = strconv.FormatUint(node.VM.Id-1, 10)
}

func (g *generator) dropLabel() {
	delete(g.isolated("relabelled", "e2-standard-4", 1, Label("tier", "batch")).Nodes[0].Object.Labels, "tier")
}

func (g *generator) dropTaint() {
	spec := &g.isolated("untainted", "e2-standard-4", 1, Taint("tier", "batch")).Nodes[0].Object.Spec
	spec.Taints = spec.Taints[1:]
}

func (g *generator) forgetGrant() {
	w := g.Deployment(faultSpace, "unbound")
	w.Spec.ServiceAccountName = g.ServiceAccount(faultSpace, "unbound", g.Project.Account("ungranted").Email).Name
	w.RunOn(g.Pools[0].Nodes[0])
}

func (g *generator) useHostNetwork() {
	w := g.Deployment(teams[0], "host-network")
	w.Spec.ServiceAccountName, w.Spec.HostNetwork = "app", true
	w.RunOn(g.Pools[0].Nodes[0])
}

func (g *generator) dropGroupMember() { g.balanced, g.drifted = true, true }
