package kinds

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// cutPolicy keeps only the guard's own.
func cutPolicy(policy *inventory.GuardObject) *inventory.GuardObject {
	if !policy.IsGuard() {
		return nil
	}
	return &inventory.GuardObject{ObjectMeta: cutMeta(&policy.ObjectMeta, isOwnerLabel), Spec: policy.Spec, Status: policy.Status}
}

// unguard takes off a pod what the guard added. An operator's pod stands for its next one, which has only what the guard adds then.
func unguard(pod *corev1.Pod) {
	var added []string
	isNote := func(key, _ string) bool { return strings.HasPrefix(key, inventory.KeptOffAnnotation) }
	for key, series := range pod.Annotations {
		if isNote(key, series) {
			added = append(added, series)
		}
	}
	if added == nil || pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return
	}
	// Pods share both of these.
	pod.Annotations, pod.Spec.Affinity = maps.Clone(pod.Annotations), pod.Spec.Affinity.DeepCopy()
	maps.DeleteFunc(pod.Annotations, isNote)
	terms := pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	for i := range terms {
		term := &terms[i]
		for _, series := range added {
			at := slices.IndexFunc(term.MatchExpressions, func(c corev1.NodeSelectorRequirement) bool {
				return c.Operator == corev1.NodeSelectorOpNotIn && strings.Join(c.Values, ",") == series
			})
			if at < 0 {
				continue
			}
			if term.MatchExpressions = slices.Delete(term.MatchExpressions, at, at+1); len(term.MatchExpressions)+len(term.MatchFields) == 0 {
				pod.Spec.Affinity.NodeAffinity = nil // The guard made the term.
			}
		}
	}
	pod.Spec.Affinity = cutAffinity(pod.Spec.Affinity)
}
