package placement

import (
	"math/big"
	"math/bits"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Nodes is where a pod can land, node by node.
type Nodes struct {
	each big.Int
	// more is set when further nodes may be added for it.
	more bool
}

// Nodes returns the nodes that a pod can surely land on, given the node constraints of its volumes.
func (e *Engine) Nodes(pod *Pod, constraints []*corev1.NodeSelector) *Nodes {
	nodes, created := &Nodes{more: pod.open}, slices.Clone(pod.created)
	nodes.each.AndNot(&pod.pass, &pod.unknown)
	for _, constraint := range constraints {
		rule := e.volumeRule(constraint)
		nodes.each.And(&nodes.each, rule.pass)
		created = slices.DeleteFunc(created, func(c candidate) bool { return !rule.admits(c.node) })
	}
	nodes.more = nodes.more || len(created) > 0 || overlap(&nodes.each, &e.growing)
	nodes.each.AndNot(&nodes.each, &e.replacing).AndNot(&nodes.each, &e.parked)
	return nodes
}

// Today returns those of today's nodes that a pod can or may land on, cordoned or not.
func (e *Engine) Today(pod *Pod, constraints []*corev1.NodeSelector) []*corev1.Node {
	pass := new(big.Int).Set(&pod.pass)
	for _, constraint := range constraints {
		pass.And(pass, e.volumeRule(constraint).pass)
	}
	var nodes []*corev1.Node
	for i, node := range e.cluster.Nodes {
		if pass.Bit(e.firstNode+i) == 1 {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// Apart reports whether a pod on one of these nodes and a pod on one of the others can be on different nodes.
func (n *Nodes) Apart(other *Nodes) bool {
	if n.none() || other.none() {
		return false
	}
	count := 0
	for _, word := range new(big.Int).Or(&n.each, &other.each).Bits() {
		count += bits.OnesCount(uint(word))
	}
	return n.more || other.more || count > 1
}

func (n *Nodes) none() bool { return !n.more && n.each.Sign() == 0 }

// grows reports whether a zone of the pool can have more than one node, beyond those seen.
func (p *Pool) grows() bool {
	if p.Autoscaled {
		return p.Scaling.Max != 1
	}
	return len(p.Nodes) == 0 && !p.Parked && p.InitialNodes > 1
}

// WouldTake reports whether the next node of a pool, which need not exist, would take a pod with its volumes.
func (e *Engine) WouldTake(pool Pool, namespace string, spec *corev1.PodSpec, constraints []*corev1.NodeSelector) bool {
	pool.Parked, pool.Machine = false, pool.machine(e.Table)
	alone := New(&inventory.Cluster{}, []*Pool{&pool}, e.Options)
	alone.admission = e.admission
	return slices.ContainsFunc(alone.Reach(alone.Pod(namespace, spec, false), constraints).Targets, func(t *Target) bool { return !t.Unknown })
}

// HasLabel reports whether any node, present or next, has a label with a value.
func (e *Engine) HasLabel(key, value string) bool { return len(e.labels.bits[key][value]) > 0 }
