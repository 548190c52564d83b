package kinds

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// cutVolume keeps free-form fields only for Compute Engine disks: other drivers put passwords in them.
func cutVolume(volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	spec := &volume.Spec
	kept := &corev1.PersistentVolume{
		ObjectMeta: cutMeta(&volume.ObjectMeta, every),
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        corev1.PersistentVolumeSource{GCEPersistentDisk: spec.GCEPersistentDisk, CSI: cutCSI(spec.CSI)},
			Capacity:                      spec.Capacity,
			AccessModes:                   spec.AccessModes,
			ClaimRef:                      spec.ClaimRef,
			StorageClassName:              spec.StorageClassName,
			PersistentVolumeReclaimPolicy: spec.PersistentVolumeReclaimPolicy,
			VolumeMode:                    spec.VolumeMode,
			VolumeAttributesClassName:     spec.VolumeAttributesClassName,
			NodeAffinity:                  spec.NodeAffinity,
		},
		Status: corev1.PersistentVolumeStatus{Phase: volume.Status.Phase, LastPhaseTransitionTime: volume.Status.LastPhaseTransitionTime},
	}
	if spec.Local != nil {
		kept.Spec.Local = &corev1.LocalVolumeSource{}
	}
	if spec.HostPath != nil {
		kept.Spec.HostPath = &corev1.HostPathVolumeSource{}
	}
	if spec.GCEPersistentDisk != nil || spec.CSI != nil && spec.CSI.Driver == inventory.CSIDriver {
		kept.Spec.MountOptions = spec.MountOptions
	}
	return kept
}

func cutCSI(csi *corev1.CSIPersistentVolumeSource) *corev1.CSIPersistentVolumeSource {
	if csi == nil {
		return nil
	}
	if csi.Driver != inventory.CSIDriver {
		return &corev1.CSIPersistentVolumeSource{Driver: csi.Driver}
	}
	return &corev1.CSIPersistentVolumeSource{
		Driver: csi.Driver, VolumeHandle: csi.VolumeHandle, FSType: csi.FSType, ReadOnly: csi.ReadOnly,
		VolumeAttributes: filter(csi.VolumeAttributes, func(key string) bool { return key == "partition" }),
	}
}

func cutClaim(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	status := &claim.Status
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: cutMeta(&claim.ObjectMeta, every),
		Spec:       claim.Spec,
		Status: corev1.PersistentVolumeClaimStatus{
			Phase: status.Phase, Capacity: status.Capacity, Conditions: status.Conditions,
			AllocatedResourceStatuses: status.AllocatedResourceStatuses,
		},
	}
}

func cutStorageClass(class *storagev1.StorageClass) *storagev1.StorageClass {
	kept := &storagev1.StorageClass{
		ObjectMeta:           cutMeta(&class.ObjectMeta, none),
		Provisioner:          class.Provisioner,
		VolumeBindingMode:    class.VolumeBindingMode,
		AllowedTopologies:    class.AllowedTopologies,
		ReclaimPolicy:        class.ReclaimPolicy,
		AllowVolumeExpansion: class.AllowVolumeExpansion,
	}
	if class.Provisioner == inventory.CSIDriver || class.Provisioner == inventory.InTreeProvisioner {
		kept.Parameters, kept.MountOptions = class.Parameters, class.MountOptions
	}
	return kept
}

func cutAttachment(attachment *storagev1.VolumeAttachment) *storagev1.VolumeAttachment {
	spec, status := &attachment.Spec, &attachment.Status
	kept := &storagev1.VolumeAttachment{
		ObjectMeta: cutMeta(&attachment.ObjectMeta, none),
		Spec: storagev1.VolumeAttachmentSpec{
			Attacher: spec.Attacher, NodeName: spec.NodeName,
			Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: spec.Source.PersistentVolumeName},
		},
		Status: storagev1.VolumeAttachmentStatus{Attached: status.Attached, AttachError: status.AttachError, DetachError: status.DetachError},
	}
	kept.Finalizers = attachment.Finalizers
	if inline := spec.Source.InlineVolumeSpec; inline != nil {
		kept.Spec.Source.InlineVolumeSpec = &corev1.PersistentVolumeSpec{PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: cutCSI(inline.CSI)}}
	}
	return kept
}

func cutCSINode(node *storagev1.CSINode) *storagev1.CSINode {
	return &storagev1.CSINode{ObjectMeta: cutMeta(&node.ObjectMeta, none), Spec: node.Spec}
}

// mountSecret matches what a failed mount may echo of its options, where other drivers put credentials.
var mountSecret = regexp.MustCompile(`(?i)(Mounting arguments:|\B-o\b|\w*(?:pass|secret|token|key|credential)\w*=)[^\n]*`)

func cutEvent(event *corev1.Event) *corev1.Event {
	// GKE's Ingress controller gives the same reasons for good news and bad.
	ofIngress := event.InvolvedObject.Kind == "Ingress" && event.Type != corev1.EventTypeNormal && (event.Reason == "Sync" || event.Reason == "Translate")
	if !ofIngress && !slices.Contains(inventory.EventReasons, event.Reason) {
		return nil
	}
	message := event.Message
	if event.Reason == inventory.FailedMount || event.Reason == inventory.FailedMapVolume {
		message = mountSecret.ReplaceAllString(message, "$1 …")
	}
	return &corev1.Event{
		ObjectMeta:     cutMeta(&event.ObjectMeta, none),
		InvolvedObject: event.InvolvedObject,
		Reason:         event.Reason,
		Message:        message,
		FirstTimestamp: event.FirstTimestamp,
		LastTimestamp:  event.LastTimestamp,
		EventTime:      event.EventTime,
		Count:          event.Count,
		Series:         event.Series,
	}
}
