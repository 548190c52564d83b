package placement

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// nextNode names a node that does not exist yet. No real node can have this name.
const nextNode = "(next)"

// candidate is a node, present or future, that stands for all that look like it.
type candidate struct {
	target Target
	node   *corev1.Node
	room   room
	parked bool
	// sketched is set when no live node shows the rest of GKE's labels.
	sketched bool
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
		e.candidates = append(e.candidates, candidate{
			target: Target{Pool: pool.Name, Machine: pool.Machine},
			node:   newNode(nextNode, labels, zone, taints), room: room,
			parked: pool.Parked, sketched: len(pool.Nodes) == 0,
		})
	}
}

// addNodes adds a pool's nodes, or with no pool, those outside any.
func (e *Engine) addNodes(nodes []*corev1.Node, pool *Pool, named sets.Set[string]) {
	seen := sets.New[string]()
	for _, node := range nodes {
		name := nextNode
		if named.Has(node.Name) || named.Has(node.Labels[corev1.LabelHostname]) {
			name = node.Name
		}
		likeness := newNode(name, node.Labels, ZoneOf(node), e.lasting(node.Spec.Taints))
		likeness.Status.Allocatable = node.Status.Allocatable
		key := keyOf(likeness)
		if seen.Has(key) {
			continue
		}
		seen.Insert(key)
		target := Target{Node: node.Name, Machine: pool.MachineOf(node)}
		if pool != nil {
			target.Pool, target.Node = pool.Name, ""
		}
		room := room{most: node.Status.Allocatable, sure: node.Status.Allocatable, measured: len(node.Status.Allocatable) > 0}
		e.candidates = append(e.candidates, candidate{target: target, node: likeness, room: room})
	}
}

// namedNodes returns the node names and host names that any pod or volume asks for.
func namedNodes(cluster *inventory.Cluster, specs []*corev1.PodSpec) sets.Set[string] {
	named := sets.New[string]()
	add := func(selector *corev1.NodeSelector) {
		for _, term := range cmp.Or(selector, &corev1.NodeSelector{}).NodeSelectorTerms {
			for _, field := range term.MatchFields {
				named.Insert(field.Values...)
			}
			for _, label := range term.MatchExpressions {
				if label.Key == corev1.LabelHostname {
					named.Insert(label.Values...)
				}
			}
		}
	}
	for _, spec := range specs {
		named.Insert(spec.NodeName, spec.NodeSelector[corev1.LabelHostname])
		add(Required(spec))
	}
	for _, volume := range cluster.Volumes {
		if volume.Spec.NodeAffinity != nil {
			add(volume.Spec.NodeAffinity.Required)
		}
	}
	for _, class := range cluster.StorageClasses {
		add(AllowedBy(class))
	}
	for _, class := range cluster.RuntimeClasses {
		if class.Scheduling != nil {
			named.Insert(class.Scheduling.NodeSelector[corev1.LabelHostname])
		}
	}
	return named.Delete("")
}
