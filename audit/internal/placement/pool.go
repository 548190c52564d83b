package placement

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Pool is a node pool with its nodes.
type Pool struct {
	inventory.Pool
	Machine table.Machine
	// Nodes is sorted by name.
	Nodes []*corev1.Node
	// FromNodes is set when the config was pieced together from the nodes.
	FromNodes bool
	// Parked is set when it has no nodes and cannot get any.
	Parked bool
}

// Pools returns the cluster's pools, by name: those that GKE lists and those that only nodes name.
func Pools(cluster *inventory.Cluster, t *table.Table) []*Pool {
	nodes := map[string][]*corev1.Node{}
	for _, node := range cluster.Nodes {
		if name := node.Labels[PoolLabel]; name != "" {
			nodes[name] = append(nodes[name], node)
		}
	}
	var pools []*Pool
	gke := cmp.Or(cluster.GKE, &inventory.GKE{})
	// The configured size goes stale, so it decides only where Nodes cannot.
	sizeUnseen := len(cluster.Nodes) == 0 || !cluster.Reads.Whole(inventory.Nodes)
	for _, config := range slices.Concat(gke.Pools, cluster.NewPools) {
		pool := &Pool{Pool: config, Nodes: nodes[config.Name]}
		delete(nodes, config.Name)
		pool.Version = cmp.Or(pool.Version, gke.Version)
		if len(pool.Zones) == 0 {
			pool.Zones = gke.Zones
		}
		grows := pool.Autoscaled || pool.InitialNodes > 0 && (sizeUnseen || pool.Status == "PROVISIONING")
		pool.Parked = len(pool.Nodes) == 0 && (!grows || pool.Status == "STOPPING")
		pools = append(pools, pool)
	}
	for name, members := range nodes {
		pools = append(pools, poolFromNodes(name, members))
	}
	for _, pool := range pools {
		pool.Confidential = cmp.Or(pool.Confidential, gke.Confidential)
		pool.Machine = pool.machine(t)
	}
	slices.SortFunc(pools, func(a, b *Pool) int { return cmp.Compare(a.Name, b.Name) })
	return pools
}

// poolFromNodes takes what all the nodes share for the pool's config, since a change by hand seldom reaches all.
func poolFromNodes(name string, nodes []*corev1.Node) *Pool {
	pool := &Pool{FromNodes: true, Nodes: nodes}
	first := pool.sibling()
	pool.Name, pool.MachineType, pool.BootDiskType = name, MachineOf(first).Type, first.Labels[BootDiskLabel]
	pool.MetadataServer = first.Labels[metadataServerLabel] == "true"
	pool.Labels, pool.Taints = maps.Clone(first.Labels), slices.Clone(first.Spec.Taints)
	for _, node := range nodes {
		pool.Zones = append(pool.Zones, ZoneOf(node))
		maps.DeleteFunc(pool.Labels, func(key, value string) bool { return OwnedByGKE(key) && key != ClassLabel || node.Labels[key] != value })
		pool.Taints = slices.DeleteFunc(pool.Taints, func(taint corev1.Taint) bool { return !declares(node, taint) })
	}
	slices.Sort(pool.Zones)
	pool.Zones = slices.Compact(pool.Zones)
	if model := first.Labels[gpuLabel]; model != "" {
		pool.Accelerators = []inventory.Accelerator{{Type: model, Shared: true}}
	}
	return pool
}

// declares reports whether the node has the taint, and GKE's record of the pool's taints does not disown it.
func declares(node *corev1.Node, taint corev1.Taint) bool {
	applied, recorded := node.Annotations["node.gke.io/last-applied-node-taints"]
	addedByGKE := OwnedByGKE(taint.Key) || taint.Key == gpuResource || taint.Key == tpuResource
	if recorded && !addedByGKE && !slices.Contains(strings.Split(applied, ","), taint.Key+"="+taint.Value+":"+string(taint.Effect)) {
		return false
	}
	return slices.ContainsFunc(node.Spec.Taints, func(own corev1.Taint) bool { return own.MatchTaint(&taint) && own.Value == taint.Value })
}

func (p *Pool) machine(t *table.Table) table.Machine {
	machine := table.Machine{Type: strings.ToLower(p.MachineType), SEV: strings.HasPrefix(p.Confidential, "SEV")}
	row, _ := t.Row(machine)
	machine.GPU = len(p.Accelerators) > 0 || row.BuiltIn == "gpu"
	if sibling := p.sibling(); sibling != nil && p.describes(sibling) {
		machine.VCPUs = MachineOf(sibling).VCPUs
	}
	return machine
}

// Config returns what a new pool needs in order to be like this one. It has nodes if this one has, or can get any.
func (p *Pool) Config() inventory.Pool {
	config := p.Pool
	config.Status, config.InitialNodes = "PROVISIONING", 0
	if !p.Parked {
		config.InitialNodes = max(p.InitialNodes, 1)
	}
	if sibling := p.sibling(); sibling != nil {
		config.GKELabels = maps.Clone(sibling.Labels)
		maps.DeleteFunc(config.GKELabels, func(key, _ string) bool { return !unmodelled(key) })
	}
	if p.FromNodes { // GKE adds these by itself, for the machine that a node has.
		config.Taints = slices.DeleteFunc(slices.Clone(p.Taints), func(taint corev1.Taint) bool {
			return slices.Contains([]string{corev1.LabelArchStable, gpuResource, tpuResource}, taint.Key)
		})
	}
	return config
}

// Cordoned returns the zones in which the pool has only cordoned nodes, and cannot add one.
func (p *Pool) Cordoned() []string {
	nodes, open := map[string]int64{}, map[string]bool{}
	for _, node := range p.Nodes {
		zone := ZoneOf(node)
		nodes[zone], open[zone] = nodes[zone]+1, open[zone] || !node.Spec.Unschedulable
	}
	var zones []string
	for _, zone := range slices.Sorted(maps.Keys(nodes)) {
		size := nodes[zone]
		if p.Scaling.Total {
			size = int64(len(p.Nodes))
		}
		if grows := p.Autoscaled && (p.Scaling.Max == 0 || size < p.Scaling.Max); !open[zone] && !grows {
			zones = append(zones, zone)
		}
	}
	return zones
}

// sibling returns the newest node, which is the most like the next one.
func (p *Pool) sibling() *corev1.Node {
	if len(p.Nodes) == 0 {
		return nil
	}
	return slices.MaxFunc(p.Nodes, func(a, b *corev1.Node) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
}

// describes is false for a node from before the pool's machine type was changed.
func (p *Pool) describes(node *corev1.Node) bool {
	own := MachineOf(node)
	return own.Shape() == "" || strings.EqualFold(own.Type, p.MachineType)
}

func (p *Pool) windows() bool { return strings.HasPrefix(strings.ToLower(p.ImageType), "windows") }

// MachineOf returns the machine that a node's labels name. Its type is empty when they name none.
func MachineOf(node *corev1.Node) table.Machine {
	return table.Machine{
		Type:  strings.ToLower(cmp.Or(node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelInstanceType], node.Labels[FamilyLabel])),
		VCPUs: int(node.Status.Capacity.Cpu().Value()),
		GPU:   node.Labels[gpuLabel] != "",
	}
}

// MachineOf returns the machine of one of the pool's nodes. The pool may be nil.
func (p *Pool) MachineOf(node *corev1.Node) table.Machine {
	if p != nil && p.describes(node) {
		return p.Machine
	}
	return MachineOf(node)
}
