package change

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
)

// bindClaims binds each pending claim to a free volume that fits, as Kubernetes does before it provisions one.
func (o *overlay) bindClaims() {
	if o.edited[claimKind] == nil && o.edited[volumeKind] == nil {
		return
	}
	free := without(current[*corev1.PersistentVolume](o, volumeKind), func(v *corev1.PersistentVolume) bool {
		return v.Status.Phase != corev1.VolumeAvailable
	})
	if len(free) == 0 {
		return
	}
	defaultClass := storage.DefaultClass(current[*storagev1.StorageClass](o, classKind))
	for _, pending := range current[*corev1.PersistentVolumeClaim](o, claimKind) {
		if pending.Status.Phase == corev1.ClaimBound {
			continue
		}
		claim := *pending
		if claim.Spec.StorageClassName == nil && defaultClass != nil {
			claim.Spec.StorageClassName = &defaultClass.Name
		}
		found := match(&claim, free)
		// What is in neither half of the pair is the cluster's own affair.
		if found == nil || o.edited[claimKind][refOf(claimKind, &claim)] == nil && o.edited[volumeKind][refOf(volumeKind, found)] == nil {
			continue
		}
		free = without(free, func(v *corev1.PersistentVolume) bool { return v == found })
		bound := *found
		bound.Spec.ClaimRef = &corev1.ObjectReference{Kind: claimKind, Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
		bound.Status.Phase, claim.Status.Phase, claim.Spec.VolumeName = corev1.VolumeBound, corev1.ClaimBound, bound.Name
		o.set(refOf(volumeKind, &bound), &bound)
		o.set(refOf(claimKind, &claim), &claim)
	}
}

// match returns the volume that is kept for the claim, or else the smallest that fits it.
// The binder's own function would link all of client-go.
func match(claim *corev1.PersistentVolumeClaim, free []*corev1.PersistentVolume) (best *corev1.PersistentVolume) {
	spec := withClaimDefaults(claim.Spec)
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(spec.Selector, &metav1.LabelSelector{}))
	for _, v := range free {
		size, ref := v.Spec.Capacity.Storage(), v.Spec.ClaimRef
		lacks := func(mode corev1.PersistentVolumeAccessMode) bool { return !slices.Contains(v.Spec.AccessModes, mode) }
		switch {
		case spec.VolumeName != "" && spec.VolumeName != v.Name, ref != nil && (ref.Namespace != claim.Namespace || ref.Name != claim.Name):
		case size.Cmp(*spec.Resources.Requests.Storage()) < 0, slices.ContainsFunc(spec.AccessModes, lacks):
		case ptr.Deref(v.Spec.VolumeMode, corev1.PersistentVolumeFilesystem) != *spec.VolumeMode:
		case ref != nil:
			return v
		case v.Spec.StorageClassName != ptr.Deref(spec.StorageClassName, ""), err != nil || !selector.Matches(labels.Set(v.Labels)):
		case best == nil || size.Cmp(*best.Spec.Capacity.Storage()) < 0:
			best = v
		}
	}
	return best
}

// current returns the objects of a kind as edited so far.
func current[T metav1.Object](o *overlay, kind string) []T {
	objects := o.today.Objects
	lists[kind].merge(&objects, o.edited[kind], kind)
	var all []T
	lists[kind].each(&objects, func(object metav1.Object) { all = append(all, object.(T)) })
	return all
}

func claimsOf(namespace string, spec *corev1.PodSpec) []Ref {
	var claims []Ref
	for _, each := range spec.Volumes {
		if each.PersistentVolumeClaim != nil {
			claims = append(claims, Ref{claimKind, namespace, each.PersistentVolumeClaim.ClaimName})
		}
	}
	return claims
}

// noteMissingClaims says of each declared workload which claims it mounts that are nowhere, so that their disks are not known.
func (o *overlay) noteMissingClaims(w *workload.Workload, exists func(Ref) bool) {
	t := o.touched[refOf(w.Kind, w.Meta)]
	if !t.changed {
		return
	}
	spec := *w.Spec
	if w.StatefulSet != nil { // A template takes the place of a volume of its name.
		spec.Volumes = without(spec.Volumes, func(v corev1.Volume) bool {
			return slices.ContainsFunc(w.StatefulSet.Spec.VolumeClaimTemplates, func(c corev1.PersistentVolumeClaim) bool { return c.Name == v.Name })
		})
	}
	for _, claim := range without(claimsOf(w.Meta.Namespace, &spec), exists) {
		o.unknowns = append(o.unknowns, t.part.unknown(o.place,
			"it mounts claim "+claim.Namespace+"/"+claim.Name+", which is neither in the cluster nor in the change",
			"Add the claim's manifest, or give the namespace with --namespace."))
	}
}
