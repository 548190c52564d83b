// Package placement answers where a pod can run: on today's nodes, on each pool's next node,
// and on the nodes that GKE would create for it.
package placement

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Target is somewhere a pod can land. Exactly one of Pool, Node and Creator is set.
type Target struct {
	Pool string `json:"pool,omitempty"`
	// Node is one of the nodes outside any pool.
	Node string `json:"node,omitempty"`
	// Creator is what would create the machine, such as "ComputeClass cheap".
	Creator string        `json:"creator,omitempty"`
	Machine table.Machine `json:"machine"`
	// Unknown is set when landing here hangs on something unknown.
	Unknown bool `json:"maybe,omitempty"`
}

func (t Target) String() string {
	switch {
	case t.Pool != "":
		return fmt.Sprintf("pool %s (%s)", t.Pool, t.Machine.Type)
	case t.Node != "":
		return fmt.Sprintf("node %s (%s)", t.Node, t.Machine.Type)
	}
	return fmt.Sprintf("%s nodes that %s may create", strings.ToUpper(t.Machine.Series()), t.Creator)
}

// Reach is everywhere a pod can land with its volumes. Equal reaches share one value.
type Reach struct {
	Targets []Target `json:"targets,omitempty"`
	// Open is set when it may also land somewhere that cannot be named.
	Open bool `json:"open,omitempty"`
	// Parked is set when a pool matches that has no nodes and cannot get any.
	Parked bool `json:"parked,omitempty"`
}

// Options holds what placement depends on besides the cluster.
type Options struct {
	Table *table.Table
	// StartupTaints adds to the known keys. A trailing * matches any ending.
	StartupTaints []string
}

// Engine places the pods of one cluster. It matches each distinct constraint once,
// and keeps the answer as a bit set over its candidates.
type Engine struct {
	Options
	cluster    *inventory.Cluster
	pools      []*Pool
	candidates []candidate
	admission  admission

	pods    map[string]*Pod
	masks   map[string]*mask
	volumes map[string]*volumeRule
	reaches map[string]*Reach
	shared  map[string]*Reach
}

// mask holds a bit for each candidate that may pass a test, and for those that only might.
type mask struct{ pass, unknown big.Int }

// New builds the candidates. Specs holds every pod spec that will be placed: nodes that none
// of them names, and that look alike, become one candidate.
func New(cluster *inventory.Cluster, pools []*Pool, specs []*corev1.PodSpec, options Options) *Engine {
	e := &Engine{
		Options: options, cluster: cluster, pools: pools, admission: newAdmission(cluster),
		pods: map[string]*Pod{}, masks: map[string]*mask{}, volumes: map[string]*volumeRule{},
		reaches: map[string]*Reach{}, shared: map[string]*Reach{},
	}
	named := namedNodes(cluster, specs)
	pooled := sets.New[string]()
	for _, pool := range pools {
		e.addNextNodes(pool)
		for _, node := range pool.Nodes {
			pooled.Insert(node.Name)
		}
		if pool.Move == nil {
			e.addNodes(pool.Nodes, pool, named)
		}
	}
	e.addNodes(slices.DeleteFunc(slices.Clone(cluster.Nodes), func(n *corev1.Node) bool { return pooled.Has(n.Name) }), nil, named)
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
	key := fmt.Append(nil, pod.id)
	for _, rule := range rules {
		key = fmt.Append(key, " ", rule.id)
	}
	return memo(e.reaches, string(key), func() *Reach { return e.intersect(pod, rules) })
}

func (e *Engine) intersect(pod *Pod, rules []*volumeRule) *Reach {
	var pass, unknown big.Int
	pass.Set(&pod.pass)
	for _, rule := range rules {
		pass.And(&pass, &rule.pass)
	}
	unknown.And(&pass, &pod.unknown)
	var created []Target
	for _, c := range pod.created {
		if !slices.ContainsFunc(rules, func(rule *volumeRule) bool { return !rule.admits(c.node) }) {
			created = append(created, c.target)
		}
	}
	key := fmt.Sprintf("%x %x %t %t %#v", pass.Bytes(), unknown.Bytes(), pod.open, pod.uncertain, created)
	return memo(e.shared, key, func() *Reach {
		reach := &Reach{Open: pod.open || pod.uncertain, Targets: created}
		for i, c := range e.candidates {
			switch {
			case pass.Bit(i) == 0:
			case c.parked:
				reach.Parked = true
			default:
				c.target.Unknown = pod.uncertain || unknown.Bit(i) == 1
				reach.Targets = append(reach.Targets, c.target)
			}
		}
		reach.Targets = Distinct(reach.Targets)
		return reach
	})
}

// Distinct sorts targets and keeps one of each, the sure one where there are both.
func Distinct(targets []Target) []Target {
	identity := func(a, b Target) int {
		return cmp.Or(cmp.Compare(a.Creator, b.Creator), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Machine.Type, b.Machine.Type))
	}
	unknown := map[bool]int{true: 1}
	slices.SortStableFunc(targets, func(a, b Target) int { return cmp.Or(identity(a, b), unknown[a.Unknown]-unknown[b.Unknown]) })
	return slices.Clip(slices.CompactFunc(targets, func(a, b Target) bool { return identity(a, b) == 0 }))
}

// OpenTo reports whether the pool's next node would take a pod that tolerates nothing.
func (e *Engine) OpenTo(pool *Pool) bool {
	return !pool.Parked && tolerates(nil, e.nextTaints(pool))
}

func (e *Engine) mask(key string, test func(*candidate) table.Answer) *mask {
	return memo(e.masks, key, func() *mask {
		m := new(mask)
		for i := range e.candidates {
			answer := test(&e.candidates[i])
			if answer != table.No {
				m.pass.SetBit(&m.pass, i, 1)
			}
			if answer == table.Unknown {
				m.unknown.SetBit(&m.unknown, i, 1)
			}
		}
		return m
	})
}

func memo[V any](cache map[string]V, key string, compute func() V) V {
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

func answer(yes bool) table.Answer {
	if yes {
		return table.Yes
	}
	return table.No
}

// Unknown returns the reach with nothing in it certain, for a pod with a volume whose constraints are not known.
func (e *Engine) Unknown(reach *Reach) *Reach {
	return memo(e.shared, fmt.Sprintf("unknown %p", reach), func() *Reach {
		unknown := &Reach{Targets: slices.Clone(reach.Targets), Open: true, Parked: reach.Parked}
		for i := range unknown.Targets {
			unknown.Targets[i].Unknown = true
		}
		return unknown
	})
}
