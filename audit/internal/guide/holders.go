package guide

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
)

// This file finds what holds a pool besides workloads.

// classRule is a ComputeClass's priority that names an old pool, and not its successor.
type classRule struct {
	class string
	index int
	pools []string
}

func (p *Pool) hold(what string, needsHands bool) {
	if p.needsHands = p.needsHands || needsHands; !slices.Contains(p.HeldBy, what) {
		p.HeldBy = append(p.HeldBy, what)
	}
}

// noteLocalVolumes finds the claims whose data is, or may be, on the pool's nodes, and would go with them.
func (p *Pool) noteLocalVolumes(index *linked.Index, nodes []*corev1.Node) {
	for _, pv := range index.Volumes {
		claim, required := pv.Spec.ClaimRef, (*corev1.NodeSelector)(nil)
		if pv.Spec.NodeAffinity != nil {
			required = pv.Spec.NodeAffinity.Required
		}
		oneNode := required != nil && storage.OnOneNode(required)
		if claim == nil || !oneNode && pv.Spec.HostPath == nil && pv.Spec.Local == nil {
			continue
		}
		// Where the volume names no node, its pods show where the data is. Without any, it may be on each node that it allows.
		pods := slices.DeleteFunc(slices.Clone(index.PodsOf(claim.Namespace, claim.Name)), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
		holds := func(node *corev1.Node) bool {
			if !oneNode && len(pods) > 0 {
				return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node.Name })
			}
			if required == nil {
				return true
			}
			matches, _ := nodeaffinity.NewLazyErrorNodeSelector(required).Match(node) // A term that cannot be parsed matches no node.
			return matches
		}
		if slices.ContainsFunc(nodes, holds) {
			p.hold(fmt.Sprintf("the local volume of claim %s/%s", claim.Namespace, claim.Name), true)
		}
	}
}

func (p *Pool) noteComputeClasses(index *linked.Index) {
	for _, class := range index.ComputeClasses {
		for i, rule := range class.Spec.Priorities {
			if !slices.Contains(rule.NodePools, p.From.Name) {
				continue
			}
			if p.namedBy = append(p.namedBy, class.Name); !slices.Contains(rule.NodePools, p.To.Name) {
				p.classRules = append(p.classRules, classRule{class.Name, i, rule.NodePools})
				p.hold("ComputeClass "+class.Name, false)
			}
		}
	}
}
