package linked

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
)

// Request is a claim that has no volume yet, or a template from which such claims will be made.
type Request struct {
	*record.Volume
	Spec *corev1.PersistentVolumeClaimSpec
}

// PodsOf returns the unfinished pods that mount a claim.
func (x *Index) PodsOf(namespace, claim string) []*corev1.Pod {
	return x.podsByClaim[name{namespace, claim}]
}

// WaitingOn returns the pending pods on a node, once for each of their disks.
func (x *Index) WaitingOn(node string) []*corev1.Pod { return x.waiting[node] }

// EventsAbout returns the events about an object, less those about an earlier one of its name.
func (x *Index) EventsAbout(kind string, object *metav1.ObjectMeta) []*corev1.Event {
	return slices.DeleteFunc(slices.Clone(x.eventsByObject[name{object.Namespace, object.Name}]), func(event *corev1.Event) bool {
		_, last := Span(event)
		return !isAbout(event, kind, object) || last.Before(object.CreationTimestamp.Time)
	})
}

// Span returns when an event was first and last seen, whichever API wrote it.
func Span(event *corev1.Event) (first, last time.Time) {
	times := []time.Time{event.FirstTimestamp.Time, event.LastTimestamp.Time, event.EventTime.Time}
	if event.Series != nil {
		times = append(times, event.Series.LastObservedTime.Time)
	}
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return event.CreationTimestamp.Time, event.CreationTimestamp.Time
	}
	return slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
}

// PVOf returns the Compute Engine volume that a claim is bound to, or nil.
func (x *Index) PVOf(claim *corev1.PersistentVolumeClaim) *PV {
	if claim == nil {
		return nil
	}
	if pv := x.pvs[claim.Spec.VolumeName]; pv != nil && pv.Claim == claim {
		return pv
	}
	return nil
}

// PV returns the named Compute Engine volume, or nil.
func (x *Index) PV(name string) *PV { return x.pvs[name] }

// IsFree reports whether a volume waits for a claim.
func IsFree(volume *corev1.PersistentVolume) bool {
	return volume.DeletionTimestamp == nil && (volume.Spec.ClaimRef == nil || volume.Status.Phase == corev1.VolumeAvailable)
}

// HasFreeVolume reports whether a volume of the request's class waits for a claim, or for this one.
// With fitting, it must also have the size, modes and labels that the request asks for.
func (x *Index) HasFreeVolume(r Request, fitting bool) bool {
	if r.Template == "" && x.bound[name{r.Namespace, r.Name}] {
		return true
	}
	return slices.ContainsFunc(x.free[r.Class], func(pv *corev1.PersistentVolume) bool {
		if reserved := pv.Spec.ClaimRef; reserved != nil {
			return r.Template != "" && reserved.Namespace == r.Namespace
		}
		return !fitting || r.fits(pv)
	})
}

// FreeInOtherClass returns a free volume that would serve the request but for its class, or "".
func (x *Index) FreeInOtherClass(r Request) string {
	for _, class := range slices.Sorted(maps.Keys(x.free)) {
		for _, pv := range x.free[class] {
			if pv.Spec.ClaimRef == nil && r.fits(pv) {
				return pv.Name
			}
		}
	}
	return ""
}

func (r Request) fits(pv *corev1.PersistentVolume) bool {
	if r.Spec.Selector != nil {
		if selector, err := metav1.LabelSelectorAsSelector(r.Spec.Selector); err != nil || !selector.Matches(labels.Set(pv.Labels)) {
			return false
		}
	}
	return pv.Spec.Capacity.Storage().Cmp(*r.Spec.Resources.Requests.Storage()) >= 0 && sets.New(pv.Spec.AccessModes...).HasAll(r.Modes...) &&
		r.Block == (ptr.Deref(pv.Spec.VolumeMode, "") == corev1.PersistentVolumeBlock)
}
