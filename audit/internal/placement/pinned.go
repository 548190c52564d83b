package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// MachineLabels are those by which a workload is pinned.
var MachineLabels = []string{FamilyLabel, PoolLabel, corev1.LabelInstanceTypeStable, corev1.LabelInstanceType}

// Selects reports whether a pod's selector or required affinity names values for any of the labels.
func Selects(spec *corev1.PodSpec, keys ...string) bool {
	asked := ask{selector: spec.NodeSelector, required: Required(spec)}
	return slices.ContainsFunc(asked.wishes(), func(w wish) bool { return w.values(keys...) != nil })
}

// Unpinned returns a copy of the spec that asks nothing of the MachineLabels.
func Unpinned(spec *corev1.PodSpec) *corev1.PodSpec {
	open := spec.DeepCopy()
	for _, key := range MachineLabels {
		delete(open.NodeSelector, key)
	}
	if required := Required(open); required != nil {
		for _, term := range required.NodeSelectorTerms {
			for i, condition := range term.MatchExpressions {
				if slices.Contains(MachineLabels, condition.Key) {
					term.MatchExpressions[i] = corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpExists}
				}
			}
		}
	}
	return open
}
