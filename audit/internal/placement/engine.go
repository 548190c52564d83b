// Package placement answers where a pod can run: on today's nodes, on each pool's next node,
// and on the nodes that GKE would create for it.
package placement

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Options holds what placement depends on besides the cluster.
type Options struct {
	Table *table.Table
	// StartupTaints adds to the known keys. A trailing * matches any ending.
	StartupTaints []string
	// Asks may be nil.
	Asks *Asks
}

// Engine places the pods of one cluster. Each candidate node has a bit, and each answer is a set of those bits.
type Engine struct {
	Options
	cluster   *inventory.Cluster
	pools     []*Pool
	admission admission

	labels            labelIndex
	byTaints          groups[[]corev1.Taint]
	byRoom            groups[room]
	byTarget          groups[Target]
	parked, estimated big.Int
	// growing holds the next nodes that come beside those of today, and replacing those that only take their place.
	growing, replacing big.Int
	// firstNode is the bit of the first of today's nodes. The others follow it in order.
	firstNode int

	pods    map[string]*Pod
	volumes map[string]*volumeRule
	// ruleOf saves encoding a constraint again, which many volumes share.
	ruleOf  map[*corev1.NodeSelector]*volumeRule
	reaches map[string]*Reach
	// shared and targets keep one copy of each reach and target.
	shared  map[string]*Reach
	targets map[Target]*Target
}

// mask holds a bit for each candidate that may pass a test, and for those that only might.
type mask struct{ pass, unknown big.Int }

// New builds the candidates.
func New(cluster *inventory.Cluster, pools []*Pool, options Options) *Engine {
	if options.Asks == nil {
		options.Asks = NewAsks()
	}
	e := &Engine{
		Options: options, cluster: cluster, pools: pools, admission: newAdmission(cluster, options.Asks),
		labels: labelIndex{bits: map[string]map[string][]int{}},
		pods:   map[string]*Pod{}, volumes: map[string]*volumeRule{}, ruleOf: map[*corev1.NodeSelector]*volumeRule{},
		reaches: map[string]*Reach{}, shared: map[string]*Reach{}, targets: map[Target]*Target{},
	}
	byName := map[string]*Pool{}
	for _, pool := range pools {
		byName[pool.Name] = pool
		e.addNextNodes(pool)
	}
	e.firstNode = e.labels.all.BitLen()
	for _, node := range cluster.Nodes {
		e.addNode(node, byName[node.Labels[PoolLabel]])
	}
	slices.SortFunc(e.byTarget.all, func(a, b *group[Target]) int { return compareTargets(&a.value, &b.value) })
	return e
}

// Reach returns where the pod can land, given the node constraints of all its volumes.
func (e *Engine) Reach(pod *Pod, constraints []*corev1.NodeSelector) *Reach {
	var rules []*volumeRule
	for _, constraint := range constraints {
		rules = append(rules, e.volumeRule(constraint))
	}
	slices.SortFunc(rules, func(a, b *volumeRule) int { return cmp.Compare(a.id, b.id) })
	rules = slices.Compact(rules)
	key := binary.AppendUvarint(nil, uint64(pod.id))
	for _, rule := range rules {
		key = binary.AppendUvarint(key, uint64(rule.id))
	}
	return memo(e.reaches, string(key), func() *Reach { return e.intersect(pod, rules) })
}

func (e *Engine) intersect(pod *Pod, rules []*volumeRule) *Reach {
	var pass, certain big.Int
	pass.Set(&pod.pass)
	for _, rule := range rules {
		pass.And(&pass, rule.pass)
	}
	if !pod.uncertain {
		certain.AndNot(&pass, &pod.unknown)
	}
	reach := &Reach{Open: pod.open || pod.uncertain, Parked: overlap(&pass, &e.parked)}
	for _, c := range pod.created {
		if !slices.ContainsFunc(rules, func(rule *volumeRule) bool { return !rule.admits(c.node) }) {
			reach.Targets = append(reach.Targets, e.target(c.target))
		}
	}
	created := Distinct(reach.Targets)
	// The key has a letter for each place, so that pods that differ only in the nodes of a pool share a reach.
	key := fmt.Appendf(nil, "%t %t ", reach.Open, reach.Parked)
	for _, target := range created {
		key = fmt.Appendf(key, "%p", target)
	}
	reach.Targets = nil
	for _, g := range e.byTarget.all {
		switch {
		case overlap(&certain, &g.members):
			key, reach.Targets = append(key, 'y'), append(reach.Targets, &g.value)
		case overlap(&pass, &g.members):
			key, reach.Targets = append(key, '?'), append(reach.Targets, e.unknownTarget(g.value))
		default:
			key = append(key, 'n')
		}
	}
	return memo(e.shared, string(key), func() *Reach {
		reach.Targets = slices.Concat(reach.Targets, created)
		return reach
	})
}

// Unknown returns the reach with nothing in it certain, for a pod with a volume whose constraints are not known.
func (e *Engine) Unknown(reach *Reach) *Reach {
	return memo(e.shared, fmt.Sprintf("unknown %p", reach), func() *Reach {
		unknown := &Reach{Open: true, Parked: reach.Parked}
		for _, target := range reach.Targets {
			unknown.Targets = append(unknown.Targets, e.unknownTarget(*target))
		}
		return unknown
	})
}

func (e *Engine) target(t Target) *Target {
	return memo(e.targets, t, func() *Target { return new(t) })
}

func (e *Engine) unknownTarget(t Target) *Target {
	t.Unknown = true
	return e.target(t)
}

// OpenTo reports whether the pool's next node would take a pod that tolerates nothing.
func (e *Engine) OpenTo(pool *Pool) bool {
	return !pool.Parked && Tolerates(nil, e.nextTaints(pool))
}

func overlap(a, b *big.Int) bool {
	x, y := a.Bits(), b.Bits()
	for i := min(len(x), len(y)) - 1; i >= 0; i-- {
		if x[i]&y[i] != 0 {
			return true
		}
	}
	return false
}

func memo[K comparable, V any](cache map[K]V, key K, compute func() V) V {
	value, ok := cache[key]
	if !ok {
		value = compute()
		cache[key] = value
	}
	return value
}

// keyOf is the same for equal API objects, since their protobuf form sorts its maps.
func keyOf(object interface{ Marshal() ([]byte, error) }) string {
	data, _ := object.Marshal() // Generated marshalling of plain fields cannot fail.
	return string(data)
}
