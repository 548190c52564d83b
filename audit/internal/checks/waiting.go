package checks

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// This file holds what the checks of waiting pods share.

// failure is what keeps going wrong with an object.
type failure struct {
	since, last time.Time
	message     string
}

// note takes in one more event about it.
func (f *failure) note(event *corev1.Event) {
	first, last := linked.Span(event)
	if f.since.IsZero() || first.Before(f.since) {
		f.since = first
	}
	if !last.Before(f.last) {
		f.last, f.message = last, event.Message
	}
}

// waits reports whether the pod has been pending for too long. One without a creation time is a manifest.
func (p *ObjectPass) waits(pod *corev1.Pod) bool {
	verdict := storage.NotScheduled(pod)
	return pod.Status.Phase == corev1.PodPending && pod.DeletionTimestamp == nil && !pod.CreationTimestamp.IsZero() &&
		!p.fresh(pod.CreationTimestamp.Time) && (verdict == nil || verdict.Reason != corev1.PodReasonSchedulingGated)
}

// volumeOf returns a claim's record or, for a claim that is missing or of another driver, one with just its name.
func (p *ObjectPass) volumeOf(namespace, name string) *record.Volume {
	volume := &record.Volume{Kind: "PersistentVolumeClaim", Namespace: namespace, Name: name}
	if claim := p.Claim(namespace, name); claim != nil {
		return cmp.Or(p.Model().VolumeOf(claim), volume)
	}
	return volume
}

// aboutWait starts the finding of a pod that waits for a volume, and returns what to call the pod.
func (p *ObjectPass) aboutWait(pod *corev1.Pod, volume *record.Volume) (f result.Finding, who string) {
	f, who = aboutVolume(volume, nil), "Pod "+pod.Namespace+"/"+pod.Name
	if w := p.Model().WorkloadOf(pod); w != nil {
		f, who = aboutVolume(volume, p.Model().Record(w)), called(p.Model().Record(w))
	}
	f.Severity, f.BrokenNow = result.High, true
	f.Evidence = []string{fmt.Sprintf("Pod %s has been pending since %s.", pod.Name, stamp(pod.CreationTimestamp.Time))}
	return f, who
}
