package linked

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/diskerror"
)

// Failure is an attach error. Node is nil when it is not known where the attach was tried.
type Failure struct {
	Node    *Node
	Message string
	// FromEvent is set when it is a namespace's own word, not the attacher's.
	FromEvent bool
}

// outsideNamespace returns what a finding that belongs to no namespace may quote.
func (f Failure) outsideNamespace() string {
	if f.FromEvent {
		return "see the events of the pods that wait on this node."
	}
	return diskerror.Clip(f.Message)
}

// Failures returns the volume's attach errors, from its attachments and then its events.
func (x *Index) Failures(pv *PV) []Failure {
	var failures []Failure
	for _, attachment := range pv.Attachments {
		if failed := attachment.Status.AttachError; failed != nil && !attachment.Status.Attached {
			failures = append(failures, Failure{Node: x.Node(attachment.Spec.NodeName), Message: failed.Message})
		}
	}
	for _, event := range pv.Events {
		failure := Failure{Message: event.Message, FromEvent: true}
		for _, pod := range pv.Pods {
			if isAbout(event, "Pod", &pod.ObjectMeta) {
				failure.Node = x.Node(pod.Spec.NodeName)
			}
		}
		failures = append(failures, failure)
	}
	return failures
}

// isAbout tells an object from an earlier one of its name, such as a StatefulSet's last pod.
func isAbout(event *corev1.Event, kind string, object *metav1.ObjectMeta) bool {
	about := event.InvolvedObject
	return event.Namespace == object.Namespace && cmp.Or(about.Namespace, event.Namespace) == object.Namespace &&
		cmp.Or(about.Kind, kind) == kind && about.Name == object.Name && (about.UID == "" || about.UID == object.UID)
}

// Disowned reports whether Compute Engine has let go of a disk that the attachment still calls attached.
// Only a detach after the attachment was made shows that, since a listing can lag behind a new attach.
func (x *Index) Disowned(pv *PV, attachment *storagev1.VolumeAttachment) bool {
	return pv.Disk != nil && len(pv.Disk.Users) == 0 && pv.Disk.LastDetach.After(attachment.CreationTimestamp.Time)
}
