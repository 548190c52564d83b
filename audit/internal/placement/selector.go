package placement

import (
	"math/big"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// nameKey files a node's name beside its labels. No label can have this key.
const nameKey = "(name)"

// labelIndex matches a selector against all candidates at once. The scheduler's own matcher takes
// one node at a time, which costs workloads times nodes.
type labelIndex struct {
	// bits lists the candidates by label key and value.
	bits map[string]map[string][]int
	all  big.Int
}

// add files a node, and returns its bit.
func (x *labelIndex) add(node *corev1.Node) int {
	bit := x.all.BitLen()
	x.all.SetBit(&x.all, bit, 1)
	file := func(key, value string) {
		values := memo(x.bits, key, func() map[string][]int { return map[string][]int{} })
		values[value] = append(values[value], bit)
	}
	file(nameKey, node.Name)
	for key, value := range node.Labels {
		file(key, value)
	}
	return bit
}

// selected returns the candidates that have all the labels, and match the affinity if there is one.
func (x *labelIndex) selected(labels map[string]string, required *corev1.NodeSelector) *big.Int {
	found := new(big.Int).Set(&x.all)
	for key, value := range labels {
		found.And(found, x.meeting(In(key, value)))
	}
	if required != nil {
		found.And(found, x.matching(required, true))
	}
	return found
}

// matching returns the candidates that match any of the terms. The scheduler ignores names in a volume's terms.
func (x *labelIndex) matching(selector *corev1.NodeSelector, byName bool) *big.Int {
	found := new(big.Int)
	for _, term := range selector.NodeSelectorTerms {
		_, err := nodeaffinity.NewNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}})
		if err != nil || len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			continue // As in the scheduler, a term that is empty or does not parse matches nothing.
		}
		matched := new(big.Int).Set(&x.all)
		for _, condition := range term.MatchExpressions {
			matched.And(matched, x.meeting(condition))
		}
		for _, condition := range term.MatchFields {
			if condition.Key = nameKey; byName {
				matched.And(matched, x.meeting(condition))
			}
		}
		found.Or(found, matched)
	}
	return found
}

// meeting returns the candidates that meet one valid condition.
func (x *labelIndex) meeting(condition corev1.NodeSelectorRequirement) *big.Int {
	found, values := new(big.Int), x.bits[condition.Key]
	include := func(value string) {
		for _, bit := range values[value] {
			found.SetBit(found, bit, 1)
		}
	}
	switch condition.Operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		for _, value := range condition.Values {
			include(value)
		}
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		bound, _ := strconv.ParseInt(condition.Values[0], 10, 64)
		for value := range values {
			number, err := strconv.ParseInt(value, 10, 64)
			if err == nil && number != bound && number > bound == (condition.Operator == corev1.NodeSelectorOpGt) {
				include(value)
			}
		}
	default:
		for value := range values {
			include(value)
		}
	}
	if condition.Operator == corev1.NodeSelectorOpNotIn || condition.Operator == corev1.NodeSelectorOpDoesNotExist {
		found.AndNot(&x.all, found)
	}
	return found
}
