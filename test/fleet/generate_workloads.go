package fleet

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func (g *generator) addStatefulWorkloads() {
	for made, exposed := 0, 0; made < g.scale.Volumes; {
		replicas := min(pick(g.random, []int{1, 1, 3}), g.scale.Volumes-made)
		pool, pinned := g.Pools[0], exposed*5 > made && !g.scale.AllAtRisk
		if pinned {
			pool = g.poolWithRoom()
		} else if !g.scale.AllAtRisk {
			replicas = min(replicas, max(1, g.scale.Volumes/5-exposed))
			exposed += replicas
		}
		diskType := pick(g.random, []string{"pd-balanced", "pd-ssd"})
		if pool.machine().hyperdiskOnly() {
			diskType = "hyperdisk-balanced"
		}
		made += len(g.addStateful(pool, pinned, diskType, replicas).Volumes)
	}
}

func (g *generator) addStateful(pool *Pool, pinned bool, diskType string, replicas int) *Workload {
	team, name, node := pick(g.random, teams), g.name("store"), g.nextNode(pool)
	opts := []VolumeOption{InZone(node.Zone), Size(int64(10 << g.random.IntN(6)))}
	var w *Workload
	if replicas == 1 && g.random.IntN(3) == 0 {
		w = g.Deployment(team, name, g.Volume(team, name, diskType, opts...).Claim.Name)
	} else {
		w = g.StatefulSet(team, name, diskType, opts...)
	}
	g.parts.furnish(w, g.random)
	if pinned {
		g.pin(w, pool)
	}
	g.distinguish(w)
	for range replicas {
		if g.pods >= g.scale.Pods || !hasRoom(node) {
			break
		}
		g.run(w, node)
		node = g.nextNode(pool)
	}
	return w
}

func (g *generator) addStatelessWorkloads() {
	if nodes := g.Nodes(); g.scale.Pods-g.pods >= 4*len(nodes) {
		agent := g.DaemonSet(teams[0], "log-agent")
		g.parts.furnish(agent, g.random)
		agent.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		for _, node := range nodes {
			g.run(agent, node)
		}
	}
	for g.pods < g.scale.Pods {
		team, name, pool := pick(g.random, teams), g.name("service"), g.poolWithRoom()
		pinned, bare := len(pool.API.Config.Taints) > 0 || g.random.IntN(3) == 0, g.workloads%5 == 0
		var w *Workload
		for i := range min(1+g.random.IntN(24), g.scale.Pods-g.pods) {
			switch {
			case bare:
				w = g.prepare(g.BarePod(team, name+"-"+strconv.Itoa(i)), pool, pinned)
			case w == nil:
				w = g.prepare(g.Deployment(team, name), pool, pinned)
			}
			g.run(w, g.nextNode(pool))
		}
	}
}

func (g *generator) prepare(w *Workload, pool *Pool, pinned bool) *Workload {
	g.parts.furnish(w, g.random)
	if pinned {
		g.pin(w, pool)
	}
	g.distinguish(w)
	return w
}

// distinguish gives a workload constraints that no other has, and that rule out no node.
func (g *generator) distinguish(w *Workload) {
	if g.scale.SmallPods {
		return
	}
	g.distinct++
	own := "example.com/own-" + strconv.Itoa(g.distinct)
	app := &w.Spec.Containers[0]
	app.Resources.Requests = maps.Clone(app.Resources.Requests)
	memory := app.Resources.Requests[corev1.ResourceMemory]
	app.Resources.Requests[corev1.ResourceMemory] = *resource.NewQuantity(memory.Value()-int64(g.distinct)<<10, resource.BinarySI)
	w.Spec.Tolerations = append(w.Spec.Tolerations, corev1.Toleration{Key: own, Operator: corev1.TolerationOpExists})
	if w.Spec.Affinity == nil && g.distinct%3 == 0 {
		w.Spec.Affinity = requiring(corev1.NodeSelectorRequirement{Key: own, Operator: corev1.NodeSelectorOpDoesNotExist})
	}
}

func (g *generator) addStuck() {
	if g.scale.Stuck == 0 {
		return
	}
	pool := g.Pools[1]
	w := g.StatefulSet(teams[0], "stuck", "pd-ssd", InZone(pool.Nodes[0].Zone))
	nodes := slices.DeleteFunc(slices.Clone(pool.Nodes), func(node *Node) bool { return node.Zone != pool.Nodes[0].Zone })
	for i := range g.scale.Stuck {
		w.StuckOn(nodes[i%len(nodes)])
	}
}

func (g *generator) addLoadBalancer() {
	g.InternalService(teams[0], "gateway")
	if g.drifted {
		g.Groups[0].Members = g.Groups[0].Members[1:]
	}
}

func (g *generator) name(prefix string) string {
	g.workloads++
	return prefix + "-" + strconv.Itoa(g.workloads)
}

func (g *generator) run(w *Workload, node *Node) {
	g.pods++
	g.parts.complete(w, w.RunOn(node), g.pods)
}

func (g *generator) nextNode(pool *Pool) *Node {
	g.turns[pool]++
	return pool.Nodes[(g.turns[pool]-1)%len(pool.Nodes)]
}

// poolWithRoom picks a pool, the larger ones more often, and falls back on the first, which has the most slots.
func (g *generator) poolWithRoom() *Pool {
	pool := pick(g.random, g.Pools[:min(2, len(g.Pools))])
	if g.random.IntN(5) == 0 {
		pool = pick(g.random, g.Pools)
	}
	if len(pool.Nodes) == 0 || !hasRoom(pool.Nodes[g.turns[pool]%len(pool.Nodes)]) {
		return g.Pools[0]
	}
	return pool
}

// hasRoom keeps a node well below its attach limit.
func hasRoom(node *Node) bool {
	return len(node.VM.Disks) <= int(*node.CSINode.Spec.Drivers[0].Allocatable.Count)*3/4
}

// pin keeps a workload on the pool's series, in one of the ways that people do.
func (g *generator) pin(w *Workload, pool *Pool) {
	tolerate(w, pool)
	label := pick(g.random, []string{PoolLabel, familyLabel, "tier"})
	value := pool.declaredLabels()[label]
	if len(pool.API.Config.Taints) > 0 {
		label, value = PoolLabel, pool.API.Name
	}
	if g.random.IntN(2) == 0 {
		w.Spec.NodeSelector = map[string]string{label: value}
		return
	}
	w.Spec.Affinity = requiring(corev1.NodeSelectorRequirement{Key: label, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
}

func requiring(condition corev1.NodeSelectorRequirement) *corev1.Affinity {
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{condition}}},
	}}}
}

func tolerate(w *Workload, pool *Pool) {
	for _, taint := range pool.declaredTaints() {
		w.Spec.Tolerations = append(w.Spec.Tolerations,
			corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect})
	}
}
