package storage

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
)

// Reaches returns where each of the workload's pods that differ can land.
func (m *Model) Reaches(w *workload.Workload) []*placement.Reach {
	if reaches := m.reaches[w]; reaches != nil {
		return reaches
	}
	return []*placement.Reach{m.Engine.Reach(m.Pod(w), nil)}
}

// HasDisks reports whether the workload mounts a Compute Engine disk, or would get one.
func (m *Model) HasDisks(w *workload.Workload) bool {
	_, recorded := m.recorded[w]
	return recorded || m.hubOf[w] != nil
}

// NeedsAnotherNode reports whether its owner must find the workload a place when its nodes go.
// A pod that is made for one node goes with it, and GKE fits its own workloads to any machine.
func NeedsAnotherNode(w *workload.Workload) bool {
	_, static := w.Meta.Annotations[corev1.MirrorPodAnnotationKey]
	if owner := w.Owner(); static || w.Kind == "DaemonSet" || owner.Controlled() && (owner.Kind == "DaemonSet" || owner.Kind == "Node") {
		return false
	}
	required := placement.Required(w.Spec)
	forOneNode := func(term corev1.NodeSelectorTerm) bool { return len(term.MatchFields) > 0 }
	if w.Kind == "Pod" && required != nil && slices.ContainsFunc(required.NodeSelectorTerms, forOneNode) {
		return false
	}
	return !GKEsOwn(w)
}

// GKEsOwn reports whether GKE manages the workload. What users put in its namespaces shows by the pool or machines that it names.
func GKEsOwn(w *workload.Workload) bool {
	namespace := w.Meta.Namespace
	managed := namespace == "kube-system" || namespace == "gmp-system" || strings.HasPrefix(namespace, "gke-")
	return managed && !placement.Selects(w.Spec, placement.MachineLabels...)
}
