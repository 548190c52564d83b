package fleet

import (
	"fmt"
	"path"
	"slices"
	"time"

	compute "google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AttachTo attaches the volume in Compute Engine and in Kubernetes, whether or not the machine could take it.
func (v *Volume) AttachTo(n *Node) *storagev1.VolumeAttachment {
	v.cluster.Project.attach(v.Disk, n.VM)
	attachment := v.attachment(n)
	if !attachment.Status.Attached {
		status := &n.Object.Status
		status.VolumesAttached = append(status.VolumesAttached, corev1.AttachedVolume{Name: v.uniqueName()})
		status.VolumesInUse = append(status.VolumesInUse, v.uniqueName())
	}
	attachment.Status = storagev1.VolumeAttachmentStatus{Attached: true}
	return attachment
}

// DetachFrom undoes AttachTo on both sides.
func (v *Volume) DetachFrom(n *Node) {
	v.DetachDisk(n)
	attachment := v.attachment(n)
	v.attachments = without(v.attachments, attachment)
	v.cluster.Remove(attachment)
	status := &n.Object.Status
	status.VolumesAttached = without(status.VolumesAttached, corev1.AttachedVolume{Name: v.uniqueName()})
	status.VolumesInUse = without(status.VolumesInUse, v.uniqueName())
}

// DetachDisk detaches the disk in Compute Engine alone, so that Kubernetes still believes it attached.
func (v *Volume) DetachDisk(n *Node) {
	v.cluster.Project.release(v.Disk, n.VM)
	n.VM.Disks = slices.DeleteFunc(n.VM.Disks, func(d *compute.AttachedDisk) bool { return d.Source == v.Disk.SelfLink })
}

// RejectOn records an attach that has been failing for 40 minutes, with an Event on the claim's pod.
// An empty message stands for Compute Engine's refusal of the disk type.
func (v *Volume) RejectOn(n *Node, message string) *storagev1.VolumeAttachment {
	if message == "" {
		message = fmt.Sprintf("rpc error: code = InvalidArgument desc = Failed to Attach: googleapi: Error 400: "+
			"%s disk type cannot be used by %s machine type., badRequest", path.Base(v.Disk.Type), path.Base(n.VM.MachineType))
	}
	now := v.cluster.Project.fleet.Now
	first, last := metav1.NewTime(now.Add(-40*time.Minute)), metav1.NewTime(now.Add(-2*time.Minute))
	attachment := v.attachment(n)
	attachment.CreationTimestamp = first
	attachment.Status = storagev1.VolumeAttachmentStatus{AttachError: &storagev1.VolumeError{Time: last, Message: message}}

	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:         v.Claim.Namespace,
			Name:              v.Claim.Name + "." + digest(attachment.Name, message)[:16],
			CreationTimestamp: first,
		},
		// The claim's name stands in until a pod mounts it.
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: v.Claim.Namespace, Name: v.Claim.Name},
		Type:           corev1.EventTypeWarning,
		Reason:         "FailedAttachVolume",
		Message:        fmt.Sprintf("AttachVolume.Attach failed for volume %q : %s", v.PV.Name, message),
		Source:         corev1.EventSource{Component: "attachdetach-controller"},
		FirstTimestamp: first,
		LastTimestamp:  last,
		Count:          20,
	}
	v.cluster.Add(event)
	v.Events = append(v.Events, event)
	if v.consumer != nil {
		v.mountedBy(v.consumer)
	}
	return attachment
}

func (v *Volume) mountedBy(pod *corev1.Pod) {
	v.consumer = pod
	for _, event := range v.Events {
		if event.InvolvedObject.UID == "" {
			event.InvolvedObject.Name, event.InvolvedObject.UID = pod.Name, pod.UID
		}
	}
}

func (v *Volume) attachment(n *Node) *storagev1.VolumeAttachment {
	if attachment := find(v.attachments, func(a *storagev1.VolumeAttachment) bool { return a.Spec.NodeName == n.Object.Name }); attachment != nil {
		return attachment
	}
	attachment := &storagev1.VolumeAttachment{
		// Kubernetes derives the name the same way, and its controller looks the attachment up by it.
		ObjectMeta: metav1.ObjectMeta{Name: "csi-" + digest(v.handle()+csiDriver+n.Object.Name)},
		Spec: storagev1.VolumeAttachmentSpec{
			Attacher: csiDriver,
			NodeName: n.Object.Name,
			Source:   storagev1.VolumeAttachmentSource{PersistentVolumeName: new(v.PV.Name)},
		},
	}
	v.cluster.Add(attachment)
	v.attachments = append(v.attachments, attachment)
	return attachment
}

func (v *Volume) uniqueName() corev1.UniqueVolumeName {
	return corev1.UniqueVolumeName("kubernetes.io/csi/" + csiDriver + "^" + v.handle())
}
