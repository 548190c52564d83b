package change

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

const (
	remakeWorkload = "Leave the field as it is, or delete the object with --cascade=orphan just before this is applied. Its pods keep running."
	remakeObject   = "Leave the field as it is, or declare the object under a new name."
	keepClaim      = "Leave the field as it is. Deleting the claim to change it can delete its data: to move that, use fleetaudit runbook."
)

// refusal says why the API server would not take an update. It is nil if it would, as far as the fields that are read tell.
func (o *overlay) refusal(p Put, live kinds.Object) *inventory.Refusal {
	var field string
	remedy := remakeWorkload
	switch live := live.(type) {
	case *appsv1.StatefulSet:
		field = fixedInStatefulSet(&p.Object.(*appsv1.StatefulSet).Spec, &live.Spec)
	case *appsv1.Deployment:
		field = edited("spec.selector", p.Object.(*appsv1.Deployment).Spec.Selector, live.Spec.Selector)
	case *appsv1.ReplicaSet:
		field = edited("spec.selector", p.Object.(*appsv1.ReplicaSet).Spec.Selector, live.Spec.Selector)
	case *appsv1.DaemonSet:
		field = edited("spec.selector", p.Object.(*appsv1.DaemonSet).Spec.Selector, live.Spec.Selector)
	case *batchv1.Job:
		field, remedy = fixedInJob(&p.Object.(*batchv1.Job).Spec.Template.Spec, live), remakeObject
	case *corev1.Pod:
		before, _ := p.Before.(*corev1.Pod)
		field, remedy = fixedInPod(&p.Object.(*corev1.Pod).Spec, &cmp.Or(before, &corev1.Pod{}).Spec, &live.Spec), remakeObject
	case *corev1.PersistentVolume:
		field, remedy = fixedInVolume(&p.Object.(*corev1.PersistentVolume).Spec, &live.Spec), remakeObject
	case *storagev1.StorageClass:
		field = fixedInClass(p.Object.(*storagev1.StorageClass), live)
		remedy = "Declare a class with a new name, or delete this one just before the change is applied. Its volumes stay as they are."
	case *corev1.PersistentVolumeClaim:
		declared := &p.Object.(*corev1.PersistentVolumeClaim).Spec
		if field, remedy = fixedInClaim(declared, live), keepClaim; field == "" {
			return o.refusedSize(declared, live)
		} else if live.Spec.VolumeName == "" {
			remedy = "The claim holds no data yet, so delete it just before the change is applied."
		}
	}
	if field == "" {
		return nil
	}
	return &inventory.Refusal{Reason: field + " cannot be changed", Remedy: remedy}
}

// edited names a field whose values differ. One that is left out stays, and a snapshot may lack the live one.
func edited[T comparable](field string, declared, live T) string {
	var zero T
	return when(field, declared != zero && live != zero && differ(declared, live))
}

func when(field string, changed bool) string {
	if changed {
		return field
	}
	return ""
}

func fixedInStatefulSet(spec, live *appsv1.StatefulSetSpec) string {
	sameTemplate := func(a, b corev1.PersistentVolumeClaim) bool {
		return a.Name == b.Name && !differ(a.Labels, b.Labels) && !differ(a.Annotations, b.Annotations) &&
			!differ(withClaimDefaults(a.Spec), withClaimDefaults(b.Spec))
	}
	return cmp.Or(
		when("spec.volumeClaimTemplates", !slices.EqualFunc(spec.VolumeClaimTemplates, live.VolumeClaimTemplates, sameTemplate)),
		edited("spec.selector", spec.Selector, live.Selector),
		edited("spec.serviceName", spec.ServiceName, live.ServiceName),
		edited("spec.podManagementPolicy", cmp.Or(spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement), live.PodManagementPolicy))
}

// fixedInJob lets a suspended Job be placed anew. Autopilot adds tolerations to a template.
func fixedInJob(spec *corev1.PodSpec, job *batchv1.Job) string {
	live := &job.Spec.Template.Spec
	placed := differ(spec.NodeSelector, live.NodeSelector) || differ(spec.Affinity, live.Affinity) || addsTolerations(spec, live)
	return when("spec.template", differ(claimsOf("", spec), claimsOf("", live)) || placed && !ptr.Deref(job.Spec.Suspend, false))
}

// fixedInPod does not count what only the live pod has, since admission adds to a pod.
func fixedInPod(spec, before, live *corev1.PodSpec) string {
	dropped := func(declared, was bool) bool { return was && !declared }
	required := placement.Required(spec)
	return cmp.Or(
		when("spec.volumes", differ(claimsOf("", spec), claimsOf("", live))),
		when("spec.nodeSelector", !labels.SelectorFromValidatedSet(spec.NodeSelector).Matches(labels.Set(live.NodeSelector)) ||
			len(spec.NodeSelector) < min(len(before.NodeSelector), len(live.NodeSelector))),
		when("spec.affinity", dropped(required != nil, placement.Required(before) != nil) ||
			required != nil && differ(required, placement.Required(before)) && differ(required, placement.Required(live))),
		when("spec.nodeName", spec.NodeName != "" && spec.NodeName != live.NodeName))
}

func fixedInVolume(spec, live *corev1.PersistentVolumeSpec) string {
	field := when("the volume's source", (spec.CSI == nil) != (live.CSI == nil))
	if spec.CSI != nil && live.CSI != nil {
		field = when("spec.csi", spec.CSI.Driver != live.CSI.Driver || spec.CSI.VolumeHandle != live.CSI.VolumeHandle ||
			spec.CSI.ReadOnly != live.CSI.ReadOnly || spec.CSI.FSType != "" && spec.CSI.FSType != live.CSI.FSType)
	}
	return cmp.Or(field, edited("spec.gcePersistentDisk", spec.GCEPersistentDisk, live.GCEPersistentDisk),
		edited("spec.volumeMode", spec.VolumeMode, cmp.Or(live.VolumeMode, new(corev1.PersistentVolumeFilesystem))),
		edited("spec.nodeAffinity", spec.NodeAffinity, live.NodeAffinity))
}

func fixedInClass(class, live *storagev1.StorageClass) string {
	return cmp.Or(
		edited("provisioner", class.Provisioner, live.Provisioner),
		when("parameters", differ(class.Parameters, live.Parameters)),
		edited("reclaimPolicy", cmp.Or(class.ReclaimPolicy, new(corev1.PersistentVolumeReclaimDelete)), live.ReclaimPolicy),
		edited("volumeBindingMode", cmp.Or(class.VolumeBindingMode, new(storagev1.VolumeBindingImmediate)), live.VolumeBindingMode))
}

func fixedInClaim(spec *corev1.PersistentVolumeClaimSpec, claim *corev1.PersistentVolumeClaim) string {
	live := withClaimDefaults(claim.Spec)
	return cmp.Or(
		edited("spec.storageClassName", spec.StorageClassName, live.StorageClassName),
		when("spec.accessModes", !slices.Equal(spec.AccessModes, live.AccessModes)),
		edited("spec.volumeMode", spec.VolumeMode, live.VolumeMode),
		edited("spec.volumeName", spec.VolumeName, live.VolumeName),
		when("spec.selector", spec.Selector != nil && differ(spec.Selector, live.Selector)),
		when("spec.dataSource", spec.DataSource != nil && (live.DataSource == nil || spec.DataSource.Name != live.DataSource.Name)),
		when("spec.dataSourceRef", spec.DataSourceRef != nil && (live.DataSourceRef == nil || spec.DataSourceRef.Name != live.DataSourceRef.Name)),
		when("the size of a claim that is not bound", live.VolumeName == "" && differ(spec.Resources.Requests, live.Resources.Requests)))
}

// refusedSize lets a request fall only while it stays above the disk's size, which takes back a resize that failed.
func (o *overlay) refusedSize(spec *corev1.PersistentVolumeClaimSpec, live *corev1.PersistentVolumeClaim) *inventory.Refusal {
	size, was, capacity := spec.Resources.Requests.Storage(), live.Spec.Resources.Requests.Storage(), live.Status.Capacity.Storage()
	name := ptr.Deref(live.Spec.StorageClassName, "")
	class, _ := o.get(Ref{Kind: classKind, Name: name}).(*storagev1.StorageClass)
	// The change may allow it in a later part, as tools apply classes first.
	for _, part := range o.parts {
		if put, isPut := part.Action.(Put); isPut && size.Cmp(*was) > 0 && part.Ref == (Ref{Kind: classKind, Name: name}) {
			class = put.Object.(*storagev1.StorageClass)
		}
	}
	expands := class != nil && ptr.Deref(class.AllowVolumeExpansion, false)
	known := o.today.Reads.Holds(inventory.StorageClasses, 2) && (class != nil || o.today.Reads.Whole(inventory.StorageClasses))
	switch {
	case size.Cmp(*was) < 0 && (capacity.IsZero() || size.Cmp(*capacity) <= 0):
		return &inventory.Refusal{
			Reason: fmt.Sprintf("spec.resources.requests.storage cannot shrink from %s to %s", was, size), Remedy: fmt.Sprintf("Ask for %s, as the claim does now.", was),
		}
	case size.Cmp(*was) > 0 && known && !expands:
		return &inventory.Refusal{
			Reason: "spec.resources.requests.storage can grow only if the claim's StorageClass allows it", Remedy: "Set allowVolumeExpansion on its StorageClass.",
		}
	}
	return nil
}
