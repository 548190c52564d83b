// Package pin rewrites the part of a pod spec that decides where the pod may run. Fixes, the runbook and the mover share it.
package pin

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// GKE's node labels.
const (
	FamilyLabel = "cloud.google.com/machine-family"
	ClassLabel  = "cloud.google.com/compute-class"
	ZoneLabel   = "topology.gke.io/zone"
)

// Condition is one requirement on a node's labels.
type Condition = corev1.NodeSelectorRequirement

// Pin is a pod's node selector, required node affinity and tolerations. Pins share their maps and slices, so never change one.
type Pin struct {
	NodeSelector map[string]string    `json:"node_selector,omitempty"`
	Required     *corev1.NodeSelector `json:"required,omitempty"`
	Tolerations  []corev1.Toleration  `json:"tolerations,omitempty"`
}

// Of returns the pin of a pod spec.
func Of(spec *corev1.PodSpec) Pin {
	p := Pin{NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		p.Required = spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return p
}

// Equal takes empty and absent for the same.
func (p Pin) Equal(other Pin) bool { return equality.Semantic.DeepEqual(p, other) }

// Set gives a pod spec this pin. An affinity that this leaves empty goes.
func (p Pin) Set(spec *corev1.PodSpec) {
	if p.Equal(Of(spec)) {
		return
	}
	affinity := *cmp.Or(spec.Affinity, &corev1.Affinity{})
	nodes := *cmp.Or(affinity.NodeAffinity, &corev1.NodeAffinity{})
	nodes.RequiredDuringSchedulingIgnoredDuringExecution = p.Required
	spec.NodeSelector, spec.Tolerations, spec.Affinity, affinity.NodeAffinity = p.NodeSelector, p.Tolerations, &affinity, &nodes
	if p.Required == nil && len(nodes.PreferredDuringSchedulingIgnoredDuringExecution) == 0 {
		affinity.NodeAffinity = nil
	}
	if affinity == (corev1.Affinity{}) {
		spec.Affinity = nil
	}
}

// Selects reports whether the node has the labels that the pin asks for.
func (p Pin) Selects(node *corev1.Node) bool {
	affinity := &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: p.Required}}
	matches, _ := nodeaffinity.NewRequiredNodeAffinity(p.NodeSelector, affinity).Match(node) // A term that does not parse matches nothing.
	return matches
}

// Tolerates reports whether the taint lets the pod be scheduled.
func (p Pin) Tolerates(taint corev1.Taint) bool {
	return taint.Effect == corev1.TaintEffectPreferNoSchedule || helpers.TolerationsTolerateTaint(klog.Logger{}, p.Tolerations, &taint, true)
}

// Conditions returns all that the pin asks of a node's labels, in any term.
func (p Pin) Conditions() []Condition {
	var all []Condition
	for _, key := range slices.Sorted(maps.Keys(p.NodeSelector)) {
		all = append(all, Condition{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{p.NodeSelector[key]}})
	}
	for _, term := range terms(p.Required) {
		all = append(all, term.MatchExpressions...)
	}
	return all
}

// Only returns the pin with its conditions on some labels, and no others.
func (p Pin) Only(keep func(label string) bool) Pin {
	p.NodeSelector = maps.Clone(p.NodeSelector)
	maps.DeleteFunc(p.NodeSelector, func(label, _ string) bool { return !keep(label) })
	var kept []corev1.NodeSelectorTerm
	for _, term := range terms(p.Required) {
		term.MatchExpressions = slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(c Condition) bool { return !keep(c.Key) })
		kept = append(kept, term)
	}
	p.Required = selector(kept)
	return p
}

// KeepOff returns the pin, held off the series unless it is so already.
func (p Pin) KeepOff(series []string) Pin {
	family := p.Only(func(label string) bool { return label == FamilyLabel })
	if slices.ContainsFunc(series, func(name string) bool { return family.Selects(NodeOf(name)) }) {
		p.Required = Narrow(p.Required, []Condition{NotOn(series)})
	}
	return p
}

// NodeOf returns a node of which only the series is known.
func NodeOf(series string) *corev1.Node {
	node := &corev1.Node{}
	node.Labels = map[string]string{FamilyLabel: series}
	return node
}

// NotOn returns the condition that a node is of none of the series.
func NotOn(series []string) Condition {
	return Condition{Key: FamilyLabel, Operator: corev1.NodeSelectorOpNotIn, Values: series}
}

// Narrow returns the affinity that needs one of the conditions besides all that it needed before, but for the dropped labels.
func Narrow(required *corev1.NodeSelector, anyOf []Condition, dropped ...string) *corev1.NodeSelector {
	narrow := new(corev1.NodeSelector)
	for _, term := range terms(required) {
		for _, condition := range anyOf {
			var kept []Condition
			for _, old := range term.MatchExpressions {
				switch {
				case slices.Contains(dropped, old.Key):
				case old.Key == condition.Key && old.Operator == corev1.NodeSelectorOpIn && condition.Operator == old.Operator:
					// Of two lists for one key, GKE's autoscaler reads either, so they become one.
					condition.Values = slices.DeleteFunc(slices.Clone(condition.Values), func(v string) bool { return !slices.Contains(old.Values, v) })
				default:
					kept = append(kept, old)
				}
			}
			if len(condition.Values) > 0 || condition.Operator != corev1.NodeSelectorOpIn {
				term := corev1.NodeSelectorTerm{MatchExpressions: append(kept, condition), MatchFields: term.MatchFields}
				narrow.NodeSelectorTerms = AppendNew(narrow.NodeSelectorTerms, term)
			}
		}
	}
	return narrow
}

// terms returns terms that a condition can be added to. Here, unlike in Kubernetes, an empty one matches every node.
func terms(required *corev1.NodeSelector) []corev1.NodeSelectorTerm {
	if required == nil {
		return []corev1.NodeSelectorTerm{{}}
	}
	return slices.DeleteFunc(slices.Clone(required.NodeSelectorTerms), empty)
}

// selector is the reverse of terms.
func selector(all []corev1.NodeSelectorTerm) *corev1.NodeSelector {
	if slices.ContainsFunc(all, empty) {
		return nil
	}
	return &corev1.NodeSelector{NodeSelectorTerms: AppendNew(nil, all...)}
}

func empty(term corev1.NodeSelectorTerm) bool {
	return len(term.MatchExpressions)+len(term.MatchFields) == 0
}

// AppendNew appends the items that the list lacks.
func AppendNew[T any](list []T, items ...T) []T {
	for _, item := range items {
		if !has(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}

func has[T any](list []T, item T) bool {
	return slices.ContainsFunc(list, func(other T) bool { return equality.Semantic.DeepEqual(item, other) })
}
