package move

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// A claim cannot change its volume. So it is held, its next volume is reserved, and then it is let go and made again.

// bindTime allows for a creation time that is rounded down to the second.
const bindTime = 1200 * time.Millisecond

var binderAnnotation = regexp.MustCompile(`^(pv|volume|volume\.beta)\.kubernetes\.io/`)

// kept returns what a claim's successor must have too. A StatefulSet adds its own owner references again.
func kept(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	meta := metav1.ObjectMeta{UID: claim.UID, Labels: claim.Labels, Annotations: maps.Clone(claim.Annotations)}
	maps.DeleteFunc(meta.Annotations, func(key, _ string) bool { return binderAnnotation.MatchString(key) })
	meta.OwnerReferences = filter(claim.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind != "StatefulSet" && owner.Kind != "Pod" })
	return &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: claim.Spec}
}

func (v *volume) retain(pv *corev1.PersistentVolume) *Step {
	return patch(pv, func(pv *corev1.PersistentVolume) {
		if pv.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain; v.knows(pv.Name) {
			annotate(pv, mark, v.m.plan.Subject)
		}
	})
}

// unmark gives the volume that the claim stays on the reclaim policy of before the move.
func (v *volume) unmark() *Step {
	pv := v.pv(v.boundTo())
	if !v.ours(pv) || pv.Annotations[mark] == "" {
		return nil
	}
	if pv.Status.Phase != corev1.VolumeBound || pv.Spec.ClaimRef.UID != v.claim.UID {
		return wait("volume %s to be bound", pv.Name)
	}
	return patch(pv, func(pv *corev1.PersistentVolume) {
		annotate(pv, mark, "")
		pv.Spec.PersistentVolumeReclaimPolicy = cmp.Or(v.note.Policy, pv.Spec.PersistentVolumeReclaimPolicy)
	})
}

// hold is a rule that deletes the claims, and keeps them from going. The pod that has one goes on, and no other can start.
func (m *move) hold(volumes []*volume) func() *Step {
	return func() *Step {
		if step := each(volumes, (*volume).checkAgreed)(); step != nil {
			return step
		}
		changed := false
		for _, v := range volumes {
			last := v.note.Last.DeepCopy()
			if v.knows(v.boundTo()) {
				last = kept(v.claim)
			} else if last != nil {
				last.Spec.VolumeName = v.latest()
			}
			if !v.note.Switching || !equality.Semantic.DeepEqual(last, v.note.Last) {
				v.note.Last, v.note.Switching, changed = last, true, true
			}
		}
		if changed {
			return m.save()
		}
		return together(volumes, (*volume).hold)()
	}
}

func (v *volume) hold() *Step {
	if v.claim == nil {
		return nil
	}
	if pv := v.pv(v.boundTo()); v.ours(pv) {
		if step := v.retain(pv); step != nil {
			return step
		}
	}
	if leaving(v.claim) {
		return nil
	}
	return cmp.Or(addFinalizer(v.claim), act(against(Delete, v.claim)))
}

// target names the volume that the claim is to have next. Call it only once copyDisk has nothing left to do.
func (v *volume) target() string {
	if latest := v.latest(); !v.m.forward {
		return v.PV
	} else if latest != v.PV {
		return latest // A rollback was broken off, or the claim was deleted.
	}
	return v.copyName()
}

func (v *volume) reserveTarget() *Step {
	step := v.reserve(v.target())
	if step == nil && v.target() == v.PV && v.lacksAffinity() {
		return v.m.beginRemake(v.pv(v.PV))
	}
	return step
}

// secure is for a claim that someone else has deleted, which no finalizer can hold any more.
// It goes with its pod, and the StatefulSet makes the next at once, so that must find its data waiting.
// The scheduler may ask for an empty disk in another zone too, but the binder is done long before a disk is.
func (v *volume) secure() *Step {
	if v.claim == nil || !leaving(v.claim) || v.held() {
		return nil
	}
	return first(func() *Step { return v.reserve(v.latest()) }, v.awaitReserved)
}

// reserve makes the target the only volume that the next claim of this name can bind to, whoever creates that claim.
func (v *volume) reserve(target string) *Step {
	if !v.knows(target) {
		v.note.Copies = append(v.note.Copies, target)
		return v.m.save()
	}
	for _, other := range v.knownVolumes() {
		if other.Name == target || !v.ours(other) {
			continue
		}
		if step := patch(other, v.setAside); step != nil {
			return step
		}
	}
	pv := v.pv(target)
	switch {
	case pv == nil && target != v.PV && v.latest() == v.PV:
		return act(create(v.newVolume(target)))
	case !v.ours(pv):
		return stop(v.volumeBlockers(target))
	case pv.Status.Phase != corev1.VolumeReleased && pv.Spec.ClaimRef.UID != "" && (v.claim == nil || v.claim.UID != pv.Spec.ClaimRef.UID):
		// It may have been bound to a claim that was made after the claims were read.
		return wait("volume %s to be released", target)
	}
	return patch(pv, func(pv *corev1.PersistentVolume) {
		pv.Spec.PersistentVolumeReclaimPolicy, pv.Spec.ClaimRef.UID, pv.Spec.ClaimRef.ResourceVersion = corev1.PersistentVolumeReclaimRetain, "", ""
		annotate(pv, inventory.KeptSinceAnnotation, "")
	})
}

// awaitReserved waits for the binder to see the volume. A claim that came before that would wait for the next resync.
func (v *volume) awaitReserved() *Step {
	reserved := v.reserved()
	if reserved == nil {
		v.m.changedWhileRead()
	} else if reserved.Status.Phase != corev1.VolumeAvailable {
		return wait("volume %s to be available", reserved.Name)
	}
	return nil
}

// setAside keeps a volume from binding. One that was only reserved gets a uid that no claim has.
func (v *volume) setAside(pv *corev1.PersistentVolume) {
	pv.Spec.PersistentVolumeReclaimPolicy, pv.Spec.ClaimRef.UID = corev1.PersistentVolumeReclaimRetain, cmp.Or(pv.Spec.ClaimRef.UID, "none")
	annotate(pv, inventory.KeptSinceAnnotation, cmp.Or(pv.Annotations[inventory.KeptSinceAnnotation], v.m.now.Format(time.RFC3339)))
}

// release lets a held claim go.
func (v *volume) release() *Step {
	if v.claim == nil {
		v.m.changedWhileRead()
	} else if len(v.claim.Finalizers) > 1 || !holds(v.claim) {
		return wait("claim %s to be free", v.Claim)
	}
	return cmp.Or(v.awaitReserved(), letGo(v.claim))
}

// closeGap ends the time in which a claim does not exist, once the goal's volume is reserved. A StatefulSet may be quicker, and its claim does as well.
func (v *volume) closeGap() *Step {
	claim := v.claim
	switch {
	case claim == nil:
		if pv := v.reserved(); pv != nil && v.note.Switching && (pv.Name != v.PV) == v.m.forward && (v.m.forward || !v.lacksAffinity()) {
			return act(create(v.newClaim(pv)))
		} else if v.m.record.underWay() {
			return v.blockPod() // Someone else may have deleted the claim, long before its turn.
		}
		return nil
	case leaving(claim) || v.replaced():
		return nil
	case claim.Status.Phase != corev1.ClaimBound:
		if claim.Status.Phase == corev1.ClaimLost || !slices.ContainsFunc(v.knownVolumes(), v.willBind) {
			return nil
		}
		// After a conflict the binder leaves a claim for 15 seconds, unless it changes. The finalizer comes off again below.
		if v.m.now.Sub(claim.CreationTimestamp.Time) > bindTime && !holds(claim) {
			return addFinalizer(claim)
		}
		return wait("claim %s to bind", v.Claim)
	case v.note.Switching && claim.UID != v.note.Last.UID:
		if step := patch(claim, v.inherit); step != nil {
			return step
		}
	case v.mustSwitch():
		return nil
	case holds(claim):
		return letGo(claim)
	case !v.note.Switching:
		return nil
	}
	v.note.Last, v.note.Switching = kept(claim), false
	return v.m.save()
}

func (v *volume) willBind(pv *corev1.PersistentVolume) bool {
	return v.ours(pv) && (pv.Spec.ClaimRef.UID == v.claim.UID || pv.Spec.ClaimRef.UID == "" && fits(&v.claim.Spec, pv)) &&
		(v.boundTo() == "" || v.boundTo() == pv.Name)
}

// fits reports whether a claim can bind to a volume that is reserved for it.
func fits(spec *corev1.PersistentVolumeClaimSpec, pv *corev1.PersistentVolume) bool {
	const files = corev1.PersistentVolumeFilesystem
	return spec.Resources.Requests.Storage().Cmp(*pv.Spec.Capacity.Storage()) <= 0 &&
		ptr.Deref(spec.VolumeMode, files) == ptr.Deref(pv.Spec.VolumeMode, files) &&
		len(pin.AppendNew(pv.Spec.AccessModes, spec.AccessModes...)) == len(pv.Spec.AccessModes)
}

// request returns the size that the claim asks for on a volume. It changes only where the disk had to grow, or is too small.
func (v *volume) request(pv *corev1.PersistentVolume) corev1.ResourceList {
	last := v.note.Last.Spec.Resources.Requests
	switch {
	case last.Storage().Cmp(*pv.Spec.Capacity.Storage()) > 0 && pv.Name == v.PV && v.note.Request != nil:
		return v.note.Request
	case last.Storage().Cmp(*pv.Spec.Capacity.Storage()) > 0 || pv.Name != v.PV && v.To.GiB > v.From.GiB:
		return pv.Spec.Capacity
	}
	return last
}

func (v *volume) newClaim(pv *corev1.PersistentVolume) *corev1.PersistentVolumeClaim {
	claim := v.note.Last.DeepCopy()
	claim.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
	claim.Namespace, claim.Name, claim.UID = v.m.namespace, v.Claim, ""
	claim.Spec.VolumeName, claim.Spec.Resources.Requests = pv.Name, v.request(pv)
	claim.Spec.StorageClassName, claim.Spec.VolumeAttributesClassName = &pv.Spec.StorageClassName, pv.Spec.VolumeAttributesClassName
	return claim
}

// inherit gives a claim that the StatefulSet has made what the one before it had.
func (v *volume) inherit(claim *corev1.PersistentVolumeClaim) {
	last := v.note.Last
	for key, value := range last.Labels {
		metav1.SetMetaDataLabel(&claim.ObjectMeta, key, value)
	}
	for key, value := range last.Annotations {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, key, value)
	}
	claim.OwnerReferences = pin.AppendNew(claim.OwnerReferences, last.OwnerReferences...)
	if pv := v.pv(claim.Spec.VolumeName); pv != nil {
		if request := v.request(pv); request.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) > 0 && v.m.expands(claim) {
			claim.Spec.Resources.Requests = request
		}
	}
}

func (m *move) expands(claim *corev1.PersistentVolumeClaim) bool {
	class := get[*storagev1.StorageClass](m.State, classes, "", ptr.Deref(claim.Spec.StorageClassName, ""))
	return class != nil && ptr.Deref(class.AllowVolumeExpansion, false)
}
