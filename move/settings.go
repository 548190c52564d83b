package move

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
)

// This file is about the settings that a move overrides for a while: replicas, suspend, claim retention and update strategy.

// overridden is on a workload while the move overrides some of its settings, and says with what.
// It is written in the same patch, so a value that differs from it is someone else's.
const overridden = "fleetaudit.dev/overridden"

const stopped = "stopped"

func (w *workload) ownReplicas() int {
	if w.scale == nil {
		return 0
	}
	return int(ptr.Deref(*w.scale, 1))
}

// wantedPods is how many its owners want.
func (w *workload) wantedPods() int {
	if wanted := w.wanted(); wanted.Replicas != nil {
		return int(*wanted.Replicas)
	}
	return w.ownReplicas()
}

func (w *workload) isOverridden() bool {
	return w.note.Restore != nil && (w.note.Restore.Unmarked || w.object.GetAnnotations()[overridden] != "")
}

// wanted returns its owners' values: those from before the move, or whatever they have set since.
func (w *workload) wanted() settings {
	var now settings
	switch {
	case w.m.record.InTurn && w.set != nil:
		now.Strategy = &w.set.Spec.UpdateStrategy
	case w.cronJob != nil:
		now.Suspend = ptr.Deref(w.cronJob.Spec.Suspend, false)
	default:
		if now.Replicas = new(int32(w.ownReplicas())); w.set != nil && w.set.Spec.PersistentVolumeClaimRetentionPolicy != nil {
			now.WhenScaled = w.set.Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled
		}
	}
	if !w.isOverridden() {
		return now
	}
	wanted, with := *w.note.Restore, w.object.GetAnnotations()[overridden]
	if wanted.Unmarked = wanted.Unmarked && with == ""; now.Strategy != nil {
		if with != "" && with != describe(*now.Strategy) {
			return now
		}
		return wanted
	}
	if wanted.Suspend = wanted.Suspend && now.Suspend; ptr.Deref(now.Replicas, 0) > 0 {
		wanted.Replicas = now.Replicas
	}
	if now.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		wanted.WhenScaled = now.WhenScaled
	}
	return wanted
}

func describe(strategy appsv1.StatefulSetUpdateStrategy) string {
	if update := strategy.RollingUpdate; update != nil && update.Partition != nil {
		return fmt.Sprintf("partition %d, maxUnavailable %v", *update.Partition, update.MaxUnavailable)
	}
	return string(strategy.Type)
}

// noteSettings saves what its owners want, before the move overrides it.
func (w *workload) noteSettings() *Step {
	if wanted := w.wanted(); !equality.Semantic.DeepEqual(&wanted, w.note.Restore) {
		w.note.Restore = &wanted
		return w.m.save()
	}
	return nil
}

// keepSettings notes what others have changed in settings that the move overrides, so that it gives those back.
func (m *move) keepSettings() *Step {
	return each(m.workloads, func(w *workload) *Step {
		if w.note.Restore == nil {
			return nil
		}
		return w.noteSettings()
	})()
}

func (s settings) apply(object Object) {
	p := partsOf(object)
	switch {
	case s.Strategy != nil && p.set != nil:
		p.set.Spec.UpdateStrategy = *s.Strategy
	case p.cronJob != nil:
		p.cronJob.Spec.Suspend = &s.Suspend
	case s.Replicas != nil:
		if *p.scale = s.Replicas; s.WhenScaled != "" && p.set != nil && p.set.Spec.PersistentVolumeClaimRetentionPolicy != nil {
			p.set.Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled = s.WhenScaled
		}
	}
}

// stop scales it to zero with its claims kept, or suspends it.
func (w *workload) stop() *Step {
	if step := w.noteSettings(); step != nil {
		return step
	}
	return patch(w.object, func(object Object) {
		settings{Replicas: new(int32(0)), Suspend: true, WhenScaled: appsv1.RetainPersistentVolumeClaimRetentionPolicyType}.apply(object)
		annotate(object, overridden, stopped)
	}).saying("Stopping %s.", w)
}

// restore gives it its pin, and its owners' settings back.
func (w *workload) restore() *Step {
	return patch(w.object, func(object Object) {
		if w.setPin(object, w.goalPin()); w.isOverridden() {
			w.wanted().apply(object)
		}
		annotate(object, overridden, "")
		annotate(object, mark, "")
	})
}

func (w *workload) awaitObserved() *Step {
	if w.observed {
		return nil
	}
	return wait("the controller of %s to see its change", w)
}
