package placement

import (
	"math/big"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Undeclared is a label that a pod needs, and that no pool gives its next node.
type Undeclared struct {
	Condition corev1.NodeSelectorRequirement
	// Nodes holds today's nodes that meet the condition.
	Nodes []*corev1.Node
}

// LabelNeeds finds the pods of one cluster that depend on undeclared labels.
type LabelNeeds struct {
	engine *Engine
	// firstNode is the bit of the first of today's nodes. Those below it are the pools' next nodes.
	firstNode int
	known     map[string]*Undeclared
}

// LabelNeeds returns a finder that works each condition out once.
func (e *Engine) LabelNeeds() *LabelNeeds {
	return &LabelNeeds{engine: e, firstNode: e.labels.all.BitLen() - len(e.cluster.Nodes), known: map[string]*Undeclared{}}
}

// Of returns the undeclared labels of each way in which the pod can be placed today, or of every way if it has none.
// It returns nil when one way needs no such label, or GKE may create a node for the pod.
func (n *LabelNeeds) Of(namespace string, spec *corev1.PodSpec) (ways [][]*Undeclared, placed bool) {
	wishes := ask{selector: spec.NodeSelector, required: Required(spec)}.wishes()
	if !slices.ContainsFunc(wishes, func(w wish) bool { return n.undeclaredIn(w) != nil }) {
		return nil, false
	}
	pod := n.engine.Pod(namespace, spec, false)
	if pod.open || pod.uncertain || len(pod.created) > 0 || spec.NodeName != "" {
		return nil, false
	}
	placed = pod.pass.Sign() != 0
	for _, w := range wishes {
		term := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: w}}}
		if placed && len(w) > 0 && !overlap(&pod.pass, n.engine.labels.matching(term, false)) {
			continue
		}
		labels := n.undeclaredIn(w)
		if labels == nil && placed {
			return nil, false
		}
		ways = append(ways, labels)
	}
	return ways, placed
}

func (n *LabelNeeds) undeclaredIn(w wish) []*Undeclared {
	var labels []*Undeclared
	for _, condition := range w {
		needsLabel := condition.Operator == corev1.NodeSelectorOpExists ||
			condition.Operator != corev1.NodeSelectorOpNotIn && len(condition.Values) > 0
		if !needsLabel || OwnedByGKE(condition.Key) {
			continue
		}
		key := condition.Key + " " + string(condition.Operator) + " " + strings.Join(condition.Values, ",")
		if label := memo(n.known, key, func() *Undeclared { return n.undeclared(condition) }); label != nil {
			labels = append(labels, label)
		}
	}
	return labels
}

// undeclared returns nil for a condition that some pool's next node meets.
func (n *LabelNeeds) undeclared(condition corev1.NodeSelectorRequirement) *Undeclared {
	met, label := n.engine.labels.meeting(condition), &Undeclared{Condition: condition}
	for rest := new(big.Int).Set(met); rest.Sign() != 0; {
		bit := int(rest.TrailingZeroBits())
		if bit < n.firstNode {
			return nil
		}
		label.Nodes = append(label.Nodes, n.engine.cluster.Nodes[bit-n.firstNode])
		rest.SetBit(rest, bit, 0)
	}
	return label
}
