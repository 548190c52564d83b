package workload

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// A StatefulSet's partition and a paused Deployment hold a new template back: the next pod comes from an earlier one.

// SpecsOf returns what a pod of the workload may be made from. Only a StatefulSet's differ by ordinal.
// Known is false when that is an earlier template, which no pod shows.
func (w *Workload) SpecsOf(ordinal int) (specs []*corev1.PodSpec, known bool) {
	if !w.belowPartition(ordinal) {
		// A pause is meant to end, so the template counts too.
		return append([]*corev1.PodSpec{w.Spec}, w.earlier...), true
	}
	if w.earlier == nil {
		status := w.StatefulSet.Status
		return []*corev1.PodSpec{w.Spec}, status.CurrentRevision == status.UpdateRevision
	}
	return w.earlier, true
}

// HoldsBackPlacement reports whether some next pod selects other nodes than the template does.
func (w *Workload) HoldsBackPlacement() bool {
	same := equality.Semantic.DeepEqual
	return slices.ContainsFunc(w.earlier, func(spec *corev1.PodSpec) bool {
		return !same(spec.NodeSelector, w.Spec.NodeSelector) || !same(spec.Affinity, w.Spec.Affinity)
	})
}

func (w *Workload) belowPartition(ordinal int) bool {
	if w.StatefulSet == nil {
		return false
	}
	return w.Rollout().Partition > 0 && ordinal < w.FirstOrdinal()+int(w.Rollout().Partition)
}

// FirstOrdinal returns the number of a StatefulSet's first pod.
func (w *Workload) FirstOrdinal() int {
	if w.StatefulSet == nil || w.StatefulSet.Spec.Ordinals == nil {
		return 0
	}
	return int(w.StatefulSet.Spec.Ordinals.Start)
}

// noteCurrentRevision takes the template that the partition keeps from a pod that was made from it.
func (w *Workload) noteCurrentRevision() {
	if w.StatefulSet == nil || w.Rollout().Partition == 0 {
		return
	}
	current := w.StatefulSet.Status.CurrentRevision
	i := slices.IndexFunc(w.Pods, func(pod *corev1.Pod) bool {
		if revision := pod.Labels[appsv1.StatefulSetRevisionLabel]; current != "" && revision != "" {
			return revision == current
		}
		ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.Name, w.Meta.Name+"-"))
		return err == nil && w.belowPartition(ordinal)
	})
	if i >= 0 {
		spec := w.Pods[i].Spec
		spec.NodeName = w.Spec.NodeName
		w.earlier = []*corev1.PodSpec{&spec}
	}
}
