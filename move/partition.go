package move

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// This file keeps a StatefulSet's partition and revisions right while its replicas are on both sides.

// low reports whether a replica's next pod needs the pin for the old disks. Switched is one that counts as done, or nil.
func (w *workload) low(r, switched *replica) bool {
	switch {
	case r == switched:
		return !w.m.forward
	case r.unplanned:
		return w.m.forward
	case len(r.volumes) > 0:
		return slices.ContainsFunc(r.volumes, func(v *volume) bool { return v.latest() == v.PV }) &&
			(w.m.forward || !slices.ContainsFunc(r.volumes, func(v *volume) bool { return v.latest() != v.PV }))
	case w.m.forward:
		return r.outdated && ready(r.pod)
	}
	return r.wanted && !r.outdated
}

// steer keeps the partition between the low replicas and the high ones, and the template at the pin for the high ones.
func (w *workload) steer(switched *replica) *Step {
	partition, anyLow, anyHigh := 0, false, w.m.forward
	for _, r := range w.replicas() {
		if w.low(r, switched) {
			partition, anyLow = max(partition, r.index+1), anyLow || r.wanted
		} else if r.wanted {
			anyHigh = true
		}
	}
	template, strategy := w.newPin(), w.partitioned(partition)
	switch r := switched; {
	case !anyHigh || anyLow && w.countsAsRolledOut():
		// Nothing needs the new pin, or the controller would drop the low revision for it. The pods that have it keep it.
		template, strategy = w.lowPin(), w.partitioned(max(partition, w.ownReplicas()))
	case r != nil && w.m.forward && r.wanted && r.index < partition && (r.pod == nil || r.outdated):
		// No partition fits a replica that is down and moves before its turn. Until it has its pod, any missing pod gets the template.
		strategy = appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
	}
	return first(w.noteSettings, func() *Step {
		if !anyLow && !w.m.forward {
			return nil
		}
		return w.remake(anyLow)
	}, func() *Step {
		return patch(w.set, func(set *appsv1.StatefulSet) {
			w.setPin(set, template)
			override(set, strategy)
		})
	}, w.awaitObserved)
}

// countsAsRolledOut reports whether it has as many pods as replicas, all ready with the new pin.
// The controller counts a pod that was scaled away and still runs in place of one that is missing.
func (w *workload) countsAsRolledOut() bool {
	pods := filter(w.pods(), func(pod *corev1.Pod) bool { return !leaving(pod) })
	return len(pods) == w.ownReplicas() &&
		!slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !ready(pod) || !w.madeWith(revisionOf(pod), w.newPin()) })
}

// remake makes the StatefulSet again if its claim templates are wrong, or with low the revision below its partition.
// A StatefulSet takes the template that it is created with as that revision.
func (w *workload) remake(low bool) *Step {
	if !w.templatesChange() {
		if !low || !w.observed {
			return w.awaitObserved()
		} else if w.madeWith(w.set.Status.CurrentRevision, w.lowPin()) {
			return nil
		}
	}
	return first(w.noteSettings, func() *Step { return w.m.beginRemake(w.set) })
}

func (w *workload) lowPin() pin.Pin {
	if w.m.forward {
		return w.waitingPin()
	}
	return w.oldPin()
}

// successor changes the StatefulSet into the one that takes its place.
func (w *workload) successor(set *appsv1.StatefulSet) {
	if set.Spec.VolumeClaimTemplates = w.goalTemplates(); w.m.record.InTurn {
		w.setPin(set, w.lowPin())
		override(set, w.partitioned(w.ownReplicas()))
	}
}

func (w *workload) partitioned(partition int) appsv1.StatefulSetUpdateStrategy {
	update := *cmp.Or(w.set.Spec.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{})
	update.Partition = new(int32(partition))
	return appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType, RollingUpdate: &update}
}

func override(set *appsv1.StatefulSet, strategy appsv1.StatefulSetUpdateStrategy) {
	set.Spec.UpdateStrategy = strategy
	annotate(set, overridden, describe(strategy))
}

func partitionOf(strategy appsv1.StatefulSetUpdateStrategy) int {
	if strategy.RollingUpdate == nil {
		return 0
	}
	return int(ptr.Deref(strategy.RollingUpdate.Partition, 0))
}
