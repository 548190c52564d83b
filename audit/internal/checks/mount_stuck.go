package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/diskerror"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var mountStuck = &Check{
	ID: "mount-stuck", Group: attachments, Title: "A pod keeps failing to mount a volume",
	Doc: "A pod's events show that it has failed to attach or mount a claim, a disk or an inline CSI volume for over 10 minutes, and no " +
		"other check gives the cause. The claim may be of any driver. A change of the files' owners that takes so long counts too.",
	Severity: "high",
	// Where the checks that it yields to cannot run, it would take their findings' place.
	Requires: slices.Concat(sources{inventory.Pods}, placementNeeds, verdictUses), Uses: placementUses,
	Revisions: revisions{inventory.Events: 3},
	YieldsTo:  []*Check{diskAttachRejected, volumeContended, attachmentStale, diskMissing, claimStuck, claimUnprovisionable},
	Objects:   findStuckMounts,
}

func findStuckMounts(p *ObjectPass) {
	for _, pod := range p.Pods {
		if pod.Spec.NodeName == "" || pod.Status.Phase != corev1.PodPending || pod.DeletionTimestamp != nil || slices.ContainsFunc(pod.Status.Conditions, hasSandbox) {
			continue
		}
		for _, mounted := range pod.Spec.Volumes {
			if volume, pv := p.mountedAs(pod, mounted); volume != nil {
				reportMount(p, pod, volume, pv, mountFailure(p, pod, mounted.Name, pv))
			}
		}
	}
}

// hasSandbox tells that a pod waits for something else, such as its image: the kubelet mounts every volume first.
func hasSandbox(c corev1.PodCondition) bool {
	return c.Type == corev1.PodReadyToStartContainers && c.Status == corev1.ConditionTrue
}

// mountedAs returns the record of a pod's bound claim, disk or inline CSI volume, and the name of its PersistentVolume.
func (p *ObjectPass) mountedAs(pod *corev1.Pod, mounted corev1.Volume) (*record.Volume, string) {
	if claim := p.Claim(pod.Namespace, linked.ClaimName(pod.Name, mounted)); claim != nil && claim.Spec.VolumeName != "" {
		return p.volumeOf(claim.Namespace, claim.Name), claim.Spec.VolumeName
	}
	if mounted.GCEPersistentDisk == nil && mounted.CSI == nil {
		return nil, ""
	}
	if w := p.Model().WorkloadOf(pod); w != nil {
		return &record.Volume{Kind: w.Kind, Namespace: pod.Namespace, Name: w.Meta.Name, Template: mounted.Name}, ""
	}
	return &record.Volume{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, Template: mounted.Name}, ""
}

// mountFailure leaves out failures that have stopped: the kubelet tries every two minutes, and is heard at least every five.
func mountFailure(p *ObjectPass, pod *corev1.Pod, name, pv string) failure {
	var failed, timedOut failure
	for _, event := range p.EventsAbout("Pod", &pod.ObjectMeta) {
		switch _, last := linked.Span(event); {
		case !p.fresh(last):
		case diskerror.VolumeIn(event.Message) == cmp.Or(pv, name),
			event.Reason == inventory.ChangingOwners && strings.Contains(event.Message, "/"+cmp.Or(pv, name)+"/mount"):
			failed.note(event)
		case slices.Contains(diskerror.Unmounted(event.Message), name):
			timedOut.note(event)
		}
	}
	// A timeout names no cause, and a new message begins a new event.
	if !timedOut.since.IsZero() && timedOut.since.Before(failed.since) {
		failed.since = timedOut.since
	}
	return cmp.Or(failed, timedOut)
}

func reportMount(p *ObjectPass, pod *corev1.Pod, volume *record.Volume, pv string, failed failure) {
	f, who := p.aboutWait(pod, volume)
	if failed.message == "" || !p.waits(pod) || p.fresh(failed.since) {
		p.keepOpen(f) // Its pod has not started yet.
		return
	}
	f.Summary = fmt.Sprintf("%s cannot attach or mount its %s on node %s.", who, described(volume), pod.Spec.NodeName)
	f.Evidence = append(f.Evidence, fmt.Sprintf("It has failed since %s. The error: %s", stamp(failed.since), diskerror.Clip(failed.message)))
	look := result.Fix{
		Title:    "Remove what the error names. Kubernetes then tries again by itself",
		Notes:    []string{"If the error is about the file system, take a snapshot before you repair it."},
		Commands: []string{p.Kubectl(pod.Namespace, "describe", "pod", shell.Name(pod.Name))},
	}
	f.Fixes = []result.Fix{look}
	// Nothing would bring a bare pod back.
	if len(pod.OwnerReferences) > 0 {
		f.Fixes = append(f.Fixes, result.Fix{
			Title:    "Or, if the error is about the node or the device, try another node",
			Notes:    []string{"Uncordon the node, or replace it, once the pod runs."},
			Commands: []string{p.Kubectl("", "cordon", shell.Name(pod.Spec.NodeName)), p.Replace(pod.Namespace, "pod", pod.Name)},
		})
	}
	p.Drafts = append(p.Drafts, record.Draft{Finding: p.identify(f), Volume: cmp.Or(pv, volume.Key())})
}
