package change

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

type volumes = []*corev1.PersistentVolume

// bindClaims binds each pending claim to a free volume that fits, as Kubernetes does before it provisions one.
func (o *overlay) bindClaims() {
	if o.edited[claimKind] == nil && o.edited[volumeKind] == nil && o.edited[statefulSetKind] == nil {
		return
	}
	free := without(current[*corev1.PersistentVolume](o, volumeKind), func(v *corev1.PersistentVolume) bool {
		return !linked.IsFree(v)
	})
	if len(free) == 0 {
		return
	}
	classes := current[*storagev1.StorageClass](o, classKind)
	defaultClass := defaultClassName(classes)
	for _, pending := range current[*corev1.PersistentVolumeClaim](o, claimKind) {
		if pending.Status.Phase == corev1.ClaimBound {
			continue
		}
		claim := *pending
		claim.Spec.StorageClassName = cmp.Or(claim.Spec.StorageClassName, defaultClass)
		found := match(&claim, free)
		// What is in neither half of the pair is the cluster's own affair.
		if found == nil || o.edited[claimKind][refOf(claimKind, &claim)] == nil && o.edited[volumeKind][refOf(volumeKind, found)] == nil {
			continue
		}
		free = o.bind(&claim, found, free)
	}
	for _, set := range current[*appsv1.StatefulSet](o, statefulSetKind) {
		if o.touched[refOf(statefulSetKind, set)].changed {
			free = o.bindTemplates(set, classes, free)
		}
	}
}

// defaultClassName returns the class of a claim that names none, or nil.
func defaultClassName(classes []*storagev1.StorageClass) *string {
	if class := linked.DefaultClass(classes); class != nil {
		return &class.Name
	}
	return nil
}

// bind returns the volumes that are still free.
func (o *overlay) bind(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume, free volumes) volumes {
	bound := *volume
	bound.Spec.ClaimRef = &corev1.ObjectReference{Kind: claimKind, Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	bound.Status.Phase, claim.Status.Phase, claim.Spec.VolumeName = corev1.VolumeBound, corev1.ClaimBound, bound.Name
	o.set(refOf(volumeKind, &bound), &bound)
	o.set(refOf(claimKind, claim), claim)
	return without(free, func(v *corev1.PersistentVolume) bool { return v == volume })
}

// bindTemplates makes the missing claims of the templates that only a free volume can serve, as far as there are any.
func (o *overlay) bindTemplates(set *appsv1.StatefulSet, classes []*storagev1.StorageClass, free volumes) volumes {
	first := int(cmp.Or(set.Spec.Ordinals, &appsv1.StatefulSetOrdinals{}).Start)
	for _, template := range set.Spec.VolumeClaimTemplates {
		spec := withClaimDefaults(template.Spec)
		spec.StorageClassName = cmp.Or(spec.StorageClassName, defaultClassName(classes))
		named := func(class *storagev1.StorageClass) bool { return class.Name == ptr.Deref(spec.StorageClassName, "") }
		if spec.Selector == nil && spec.VolumeName == "" && slices.ContainsFunc(classes, named) {
			continue
		}
		for i := range max(int(replicasOf(set)), 1) {
			name := fmt.Sprintf("%s-%s-%d", template.Name, set.Name, first+i)
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: name}, Spec: spec}
			ref := refOf(claimKind, claim)
			if o.get(ref) != nil {
				continue
			}
			found := match(claim, free)
			if found == nil {
				break
			}
			free = o.bind(claim, found, free)
			o.touched[ref] = touch{part: o.touched[refOf(statefulSetKind, set)].cause(), changed: true, isNew: true}
		}
	}
	return free
}

// match returns the volume that is kept for the claim, or else the smallest that fits it.
// The binder's own function would link all of client-go.
func match(claim *corev1.PersistentVolumeClaim, free volumes) (best *corev1.PersistentVolume) {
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
	var all []T
	for _, object := range o.all(kind) {
		all = append(all, object.(T))
	}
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

// noteMissingClaims names the claims that a workload mounts and that are nowhere, if the change does that to it.
func (o *overlay) noteMissingClaims(w *workload.Workload) {
	ref := refOf(w.Kind, w.Meta)
	if !o.touched[ref].changed && len(o.gone) == 0 {
		return
	}
	for _, claim := range namedClaims(w) {
		switch why, gone := o.gone[claim]; {
		case o.get(claim) != nil || o.touched[claim].lost || !wantsPods(w):
		case gone && o.find(claim) != nil:
			o.unknown(why.part, ref.String()+" mounts claim "+claim.Name+", which the change deletes", "Keep the claim, or remove the workload with it.")
		case o.touched[ref].isNew || o.woken.Has(use{claim, storage.Describe(w).String()}):
			o.unknown(o.touched[ref].cause(), "it mounts claim "+claim.Namespace+"/"+claim.Name+", which is neither in the cluster nor in the change",
				"Add the claim's manifest, or give the namespace with --namespace.")
		}
	}
}

// makeSharedClaims makes the claims that a StatefulSet will make and that another workload names, since both then need that disk.
func (o *overlay) makeSharedClaims() {
	missing := map[Ref]bool{}
	for kind := range workload.Sources {
		for _, object := range o.unsorted(kind) {
			for _, claim := range claimsOf(object.GetNamespace(), kinds.PodSpecOf(object)) {
				// Today's pods are their controllers' affair.
				if o.get(claim) == nil && (kind != podKind || metav1.GetControllerOfNoCopy(object) == nil) {
					missing[claim] = missing[claim] || o.touched[refOf(kind, object)].changed
				}
			}
		}
	}
	if len(missing) == 0 {
		return
	}
	for _, set := range current[*appsv1.StatefulSet](o, statefulSetKind) {
		maker := o.touched[refOf(statefulSetKind, set)]
		for ref, template := range claimsOfReplicas(set, replicasOf(set)) {
			if changed, named := missing[ref]; named && (changed || maker.changed) {
				claim := &corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: withClaimDefaults(template.Spec)}
				claim.Namespace, claim.Name, claim.Status.Phase = ref.Namespace, ref.Name, corev1.ClaimPending
				o.set(ref, claim)
			}
		}
	}
}
