package placement

import (
	"maps"
	"math/big"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// nextNode names a node that does not exist yet. No real node can have this name.
const nextNode = "(next)"

// candidate is a node, present or future.
type candidate struct {
	target Target
	node   *corev1.Node
	room   room
	parked bool
	// estimated is set when no live node shows the rest of GKE's labels.
	estimated bool
}

func newNode(name string, labels map[string]string, zone string, taints []corev1.Taint) *corev1.Node {
	labels = inZone(labels, zone)
	if name == nextNode || labels[corev1.LabelHostname] == "" {
		labels[corev1.LabelHostname] = name
	}
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Spec: corev1.NodeSpec{Taints: taints}}
}

func (e *Engine) addNextNodes(pool *Pool) {
	labels, taints, room := e.nextLabels(pool), e.nextTaints(pool), e.nextRoom(pool)
	for _, zone := range pool.Zones {
		if bit := e.labels.all.BitLen(); pool.grows() {
			e.growing.SetBit(&e.growing, bit, 1)
		} else if len(pool.Nodes) > 0 {
			e.replacing.SetBit(&e.replacing, bit, 1)
		}
		e.add(candidate{
			target: Target{Pool: pool.Name, Machine: pool.Machine},
			node:   newNode(nextNode, labels, zone, taints), room: room,
			parked: pool.Parked, estimated: len(pool.Nodes) == 0 && pool.GKELabels == nil,
		})
	}
}

// addNode adds a node of today. The pool is nil for one outside any.
func (e *Engine) addNode(node *corev1.Node, pool *Pool) {
	target := Target{Node: node.Name, Machine: pool.MachineOf(node)}
	if pool != nil {
		target.Pool, target.Node = pool.Name, ""
	}
	offered, labelled := node.Status.Allocatable, newNode(node.Name, node.Labels, ZoneOf(node), e.lasting(node.Spec.Taints))
	maps.Copy(labelled.Labels, node.Labels) // The scheduler believes each zone label, even where they disagree.
	e.add(candidate{
		target: target, node: labelled,
		room: room{most: offered, sure: offered, measured: len(offered) > 0},
	})
}

// add gives the candidate its bit, and files it under each thing that a pod can ask about.
func (e *Engine) add(c candidate) {
	bit := e.labels.add(c.node)
	e.byTaints.add(keyOf(&c.node.Spec), c.node.Spec.Taints, bit)
	e.byRoom.add(c.room.key(), c.room, bit)
	if c.estimated {
		e.estimated.SetBit(&e.estimated, bit, 1)
	}
	if c.parked {
		e.parked.SetBit(&e.parked, bit, 1)
	} else {
		e.byTarget.add(c.target.key(), c.target, bit)
	}
}

// groups holds the candidates that share a value, so that a test runs once for each value.
type groups[V any] struct {
	all   []*group[V]
	byKey map[string]*group[V]
}

type group[V any] struct {
	value   V
	members big.Int
}

func (g *groups[V]) add(key string, value V, bit int) {
	found := g.byKey[key]
	if found == nil {
		if g.byKey == nil {
			g.byKey = map[string]*group[V]{}
		}
		found = &group[V]{value: value}
		g.all, g.byKey[key] = append(g.all, found), found
	}
	found.members.SetBit(&found.members, bit, 1)
}
