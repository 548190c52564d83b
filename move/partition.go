package move

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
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
			partition = max(partition, r.index+1)
			// While all pods are ready with the template's revision, the controller would drop the low one at once.
			anyLow = anyLow || r.wanted && (!ready(r.pod) || !w.madeWith(revisionOf(r.pod), w.newPin()))
		} else if r.wanted {
			anyHigh = true
		}
	}
	anyLow = anyLow && !w.countsAsRolledOut()
	strategy := w.partitioned(partition)
	// No partition fits a replica that is down and moves before its turn. Until it has its pod, any missing pod gets the template.
	if r := switched; r != nil && w.m.forward && r.wanted && r.index < partition && (r.pod == nil || r.outdated) {
		strategy = appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
	}
	return first(w.noteSettings, func() *Step {
		if !anyLow && !w.m.forward {
			return nil
		}
		return w.remake(anyLow)
	}, func() *Step {
		return patch(w.set, func(set *appsv1.StatefulSet) {
			if anyHigh {
				w.setPin(set, w.newPin())
			}
			override(set, strategy)
		})
	}, w.awaitObserved)
}

// countsAsRolledOut reports whether the controller would drop the low revision at once, because
// it also counts the pods that were scaled away and still run.
func (w *workload) countsAsRolledOut() bool {
	up := filter(w.replicas(), func(r *replica) bool { return ready(r.pod) })
	updated := filter(w.replicas(), func(r *replica) bool {
		return r.pod != nil && !leaving(r.pod) && w.madeWith(revisionOf(r.pod), w.newPin())
	})
	return min(len(up), len(updated)) >= w.ownReplicas()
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
