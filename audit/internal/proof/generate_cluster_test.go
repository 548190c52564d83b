//go:build integration

package proof

import (
	"fmt"
	"math/rand/v2"
	"slices"

	container "google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

const (
	poolsPerCluster     = 10
	workloadsPerCluster = 100
	runtimeClasses      = 4
	namespace           = "generated"
	gpuResource         = "nvidia.com/gpu"
)

// mismatch pairs machine series with disk types that none of them attaches.
type mismatch struct {
	series          []string
	arm, gpuMachine string
	zonal, regional string
	inTree          bool
}

var mismatches = []mismatch{
	{series: []string{"n4", "c4", "n4d", "c4d"}, arm: "c4a", zonal: "pd-ssd", regional: "pd-balanced", inTree: true},
	{series: []string{"e2", "n2", "n2d", "t2d"}, arm: "t2a", gpuMachine: "n1-standard-8", zonal: "hyperdisk-balanced", regional: "hyperdisk-balanced-high-availability"},
}

var (
	teams       = []string{"red", "blue", "green"}
	generations = []string{"1", "2", "3", "4", "5", "beta"}
	taintKeys   = []string{"dedicated", "example.com/batch"}
)

// generator draws one cluster from a seed.
type generator struct {
	*site
	*rand.Rand
	mismatch
	workloads []*workload
	// types gives each claim's disk type, and pending holds those without a volume.
	types   map[string]string
	pending map[string]bool
}

// generate gives pools that attach none of the disks.
func generate(seed uint64) *generator {
	return generateBy(seed, func(int) mismatch { return mismatches[seed%2] })
}

// generateMixed gives pools and workloads of both generations.
func generateMixed(seed uint64) *generator {
	return generateBy(seed, func(i int) mismatch {
		m := mismatches[i%2]
		m.gpuMachine = ""
		return m
	})
}

func generateBy(seed uint64, nth func(int) mismatch) *generator {
	g := &generator{site: newSite(), Rand: rand.New(rand.NewPCG(seed, 0)), types: map[string]string{}, pending: map[string]bool{}}
	for i := range poolsPerCluster {
		g.mismatch = nth(i)
		g.addPool(i)
	}
	for i := range runtimeClasses {
		g.addRuntimeClass(i)
	}
	for i := range workloadsPerCluster {
		g.mismatch = nth(i)
		g.addWorkload(fmt.Sprint("app", i))
	}
	return g
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func oneOf[T any](g *generator, items ...T) T { return items[g.IntN(len(items))] }

// some returns n of the items, or all if there are fewer.
func (g *generator) some(n int, items []string) []string {
	items = slices.Clone(items)
	g.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items[:min(n, len(items))]
}

func (g *generator) addPool(number int) {
	// The first pool is plain and has nodes, so that there are nodes to name and GKE taints GPUs.
	first := number == 0
	series, nodes := oneOf(g, g.series...), 1
	if !first && g.chance(10) {
		series = g.arm
	}
	if !first && g.chance(35) {
		nodes = 0
	}
	pool := g.cluster.Pool(fmt.Sprint("pool", number), fmt.Sprintf("%s-standard-%d", series, oneOf(g, 4, 8, 16, 32)), nodes, func(pool *container.NodePool) {
		pool.Locations, pool.Config.Spot = g.some(oneOf(g, 1, 2, 3, 3, 3, 3, 3), zones), g.chance(20)
		if g.chance(80) {
			fleet.Label("team", oneOf(g, teams...))(pool)
		}
		if g.chance(80) {
			fleet.Label("generation", oneOf(g, generations...))(pool)
		}
		for _, key := range taintKeys {
			if g.chance(15) {
				effect := oneOf(g, "NO_SCHEDULE", "NO_EXECUTE", "PREFER_NO_SCHEDULE")
				pool.Config.Taints = append(pool.Config.Taints, &container.NodeTaint{Key: key, Value: oneOf(g, teams...), Effect: effect})
			}
		}
		if g.gpuMachine != "" && number == poolsPerCluster-1 {
			pool.Config.MachineType = g.gpuMachine
			pool.Config.Accelerators = []*container.AcceleratorConfig{{AcceleratorType: "nvidia-tesla-t4", AcceleratorCount: oneOf[int64](g, 1, 2)}}
		}
	})
	for _, node := range pool.Nodes {
		if g.chance(30) {
			node.Object.Labels["rack"] = oneOf(g, teams...) // Set by hand, so the pool's next node lacks it.
		}
	}
}

func (g *generator) addRuntimeClass(number int) {
	class := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("runtime", number)}, Handler: "runc", Scheduling: &nodev1.Scheduling{}}
	if number%2 == 0 {
		class.Scheduling.NodeSelector = map[string]string{"team": oneOf(g, teams...)}
	}
	class.Scheduling.Tolerations = []corev1.Toleration{g.toleration()}
	if g.chance(50) {
		class.Overhead = &nodev1.Overhead{PodFixed: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1500m")}}
	}
	g.cluster.Add(class)
}

// label returns a key that nodes may have, and the values to choose from.
func (g *generator) label() (key string, values []string) {
	key = oneOf(g, "team", "team", "generation", "rack", familyLabel, familyLabel, fleet.PoolLabel, zoneLabel, corev1.LabelTopologyZone,
		corev1.LabelInstanceTypeStable, corev1.LabelHostname, corev1.LabelArchStable, corev1.LabelOSStable, "cloud.google.com/gke-spot")
	switch key {
	case "team", "rack":
		return key, teams
	case "generation":
		return key, generations
	case familyLabel:
		return key, append([]string{g.arm}, g.series...)
	case zoneLabel, corev1.LabelTopologyZone:
		return key, zones
	case corev1.LabelHostname:
		return key, g.nodeNames()
	case corev1.LabelArchStable:
		return key, []string{"amd64"} // For arm64 GKE's webhook adds a toleration, and that webhook cannot run here.
	case corev1.LabelOSStable:
		return key, []string{"linux"}
	case fleet.PoolLabel, corev1.LabelInstanceTypeStable:
		for _, pool := range g.cluster.Pools {
			values = append(values, map[string]string{fleet.PoolLabel: pool.API.Name, corev1.LabelInstanceTypeStable: pool.API.Config.MachineType}[key])
		}
		return key, values
	}
	return key, []string{"true"}
}

func (g *generator) nodeNames() []string {
	var names []string
	for _, node := range g.cluster.Nodes() {
		names = append(names, node.Object.Name)
	}
	return names
}

func (g *generator) condition() corev1.NodeSelectorRequirement {
	key, values := g.label()
	switch operator := oneOf[corev1.NodeSelectorOperator](g, "In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"); operator {
	case corev1.NodeSelectorOpIn:
		return corev1.NodeSelectorRequirement{Key: key, Operator: operator, Values: g.some(1+len(values)/2, values)}
	case corev1.NodeSelectorOpNotIn:
		return corev1.NodeSelectorRequirement{Key: key, Operator: operator, Values: g.some(1+len(values)/4, values)}
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		return corev1.NodeSelectorRequirement{Key: "generation", Operator: operator, Values: []string{oneOf(g, "2", "3", "4")}}
	default:
		return corev1.NodeSelectorRequirement{Key: key, Operator: operator}
	}
}

// term is sometimes empty, which matches no node.
func (g *generator) term() corev1.NodeSelectorTerm {
	var term corev1.NodeSelectorTerm
	for range oneOf(g, 0, 1, 1, 1, 1, 2, 2) {
		term.MatchExpressions = append(term.MatchExpressions, g.condition())
	}
	if g.chance(20) {
		term.MatchFields = []corev1.NodeSelectorRequirement{{
			Key: metav1.ObjectNameField, Operator: oneOf[corev1.NodeSelectorOperator](g, "In", "NotIn"), Values: g.some(1, g.nodeNames()),
		}}
	}
	return term
}

func (g *generator) terms() *corev1.NodeSelector {
	selector := new(corev1.NodeSelector)
	for range 1 + g.IntN(3) {
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, g.term())
	}
	return selector
}

func (g *generator) toleration() corev1.Toleration {
	effect := oneOf[corev1.TaintEffect](g, "", "", "NoSchedule", "NoExecute", "PreferNoSchedule")
	if g.chance(40) {
		return corev1.Toleration{Key: oneOf(g, taintKeys...), Operator: corev1.TolerationOpEqual, Value: oneOf(g, teams...), Effect: effect}
	}
	return corev1.Toleration{Key: oneOf(g, append([]string{"", corev1.LabelArchStable}, taintKeys...)...), Operator: corev1.TolerationOpExists, Effect: effect}
}
