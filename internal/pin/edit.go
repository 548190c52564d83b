package pin

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Edit takes a pod off some machines and holds it to others. It is an edit, not a result, since others may change the pod spec too.
type Edit struct {
	// Drop holds the node labels that the pod no longer selects by. A node must meet one of Require instead.
	Drop        []string            `json:"drop,omitempty"`
	Require     []Condition         `json:"require,omitempty"`
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

// Owns reports whether the conditions on a label are the edit's to decide.
func (e Edit) Owns(label string) bool { return slices.Contains(e.Drop, label) }

func (e Edit) leaves(label string) bool { return !e.Owns(label) }

// Apply returns the pin after the edit. An edit that requires nothing changes nothing.
func (e Edit) Apply(p Pin) Pin {
	if len(e.Require) == 0 {
		return p
	}
	return Pin{
		NodeSelector: p.Only(e.leaves).NodeSelector, Required: Narrow(p.Required, e.Require, e.Drop...),
		Tolerations: AppendNew(p.Tolerations, e.Tolerations...),
	}
}

// Rebase returns the pin that is like goal in what the edit decides, and like now in all else.
// So it does or undoes the edit, and keeps what others have changed since goal was noted.
func (e Edit) Rebase(now, goal Pin) Pin {
	others, own := now.Only(e.leaves), goal.Only(e.Owns)
	p := Pin{NodeSelector: map[string]string{}, Required: goal.Required}
	maps.Copy(p.NodeSelector, others.NodeSelector)
	maps.Copy(p.NodeSelector, own.NodeSelector)
	if !sameTerms(now, goal, e.leaves) {
		var both []corev1.NodeSelectorTerm
		for _, term := range terms(others.Required) {
			for _, ours := range terms(own.Required) {
				both = append(both, corev1.NodeSelectorTerm{
					MatchExpressions: slices.Concat(term.MatchExpressions, ours.MatchExpressions), MatchFields: term.MatchFields,
				})
			}
		}
		p.Required = selector(both)
	}
	for _, toleration := range now.Tolerations {
		if !has(e.Tolerations, toleration) || has(goal.Tolerations, toleration) {
			p.Tolerations = append(p.Tolerations, toleration)
		}
	}
	for _, toleration := range e.Tolerations {
		if has(goal.Tolerations, toleration) {
			p.Tolerations = AppendNew(p.Tolerations, toleration)
		}
	}
	return p
}

// Agree reports whether two pins are alike in what the edit decides.
func (e Edit) Agree(a, b Pin) bool { return e.Rebase(a, b).Equal(e.Rebase(a, a)) }

func sameTerms(a, b Pin, on func(label string) bool) bool {
	return Pin{Required: a.Required}.Only(on).Equal(Pin{Required: b.Required}.Only(on))
}
