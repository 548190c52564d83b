package move

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

// goalTemplates leaves a template alone whose class its owners have changed themselves.
func (w *workload) goalTemplates() []corev1.PersistentVolumeClaim {
	if w.set == nil {
		return nil
	}
	goal := slices.Clone(w.set.Spec.VolumeClaimTemplates)
	for i, now := range goal {
		change, changes := w.Templates[now.Name]
		j := slices.IndexFunc(w.note.Templates, func(old corev1.PersistentVolumeClaim) bool { return old.Name == now.Name })
		if !changes || j < 0 {
			continue
		}
		old, template := &w.note.Templates[j], now.DeepCopy()
		if w.m.forward && ptr.Equal(now.Spec.StorageClassName, old.Spec.StorageClassName) {
			change.Apply(template)
		} else if !w.m.forward && ptr.Deref(now.Spec.StorageClassName, "") == change.Class {
			template.Spec.StorageClassName, template.Spec.VolumeAttributesClassName = old.Spec.StorageClassName, old.Spec.VolumeAttributesClassName
			annotate(template, corev1.BetaStorageClassAnnotation, old.Annotations[corev1.BetaStorageClassAnnotation])
			if now.Spec.Resources.Requests.Storage().Equal(moveplan.GiB(change.LeastGiB)) {
				template.Spec.Resources = old.Spec.Resources
			}
		}
		goal[i] = *template
	}
	return goal
}

func (w *workload) templatesChange() bool {
	return w.set != nil && !equality.Semantic.DeepEqual(w.goalTemplates(), w.set.Spec.VolumeClaimTemplates)
}

// templateOf returns the claim template that makes a claim of this name, or nil.
func (w *workload) templateOf(claim string) *corev1.PersistentVolumeClaim {
	stem, ordinal := splitOrdinal(claim)
	if w.set == nil || ordinal < 0 {
		return nil
	}
	for i, template := range w.set.Spec.VolumeClaimTemplates {
		if stem == template.Name+"-"+w.Name {
			return &w.set.Spec.VolumeClaimTemplates[i]
		}
	}
	return nil
}

// splitOrdinal takes a replica's or its claim's name apart. The ordinal is negative if the name has none.
func splitOrdinal(name string) (stem string, ordinal int) {
	i := strings.LastIndexByte(name, '-')
	ordinal, err := strconv.Atoi(name[i+1:])
	if i < 0 || err != nil {
		return name, -1
	}
	return name[:i], ordinal
}

func (w *workload) firstOrdinal() int {
	return int(cmp.Or(w.set.Spec.Ordinals, &appsv1.StatefulSetOrdinals{}).Start)
}

func (w *workload) mounts(claim string) bool {
	return w.templateOf(claim) != nil || slices.Contains(claimsOf(w.spec), claim)
}

// needs reports whether one of the pods that it should have mounts the claim.
func (w *workload) needs(claim string) bool {
	if w.templateOf(claim) != nil {
		_, ordinal := splitOrdinal(claim)
		return ordinal >= w.firstOrdinal() && ordinal < w.firstOrdinal()+w.wantedPods()
	}
	return w.wantedPods() > 0 && w.mounts(claim)
}
