package checks

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// This file finds, for volume-contended, the inline disks that two pods need. The scheduler keeps two such pods
// off one node unless both only read, and Compute Engine keeps a disk that is written off two.

type inlineUser struct {
	sharer
	volume *record.Volume
	writes bool
}

func findContendedInline(p *ObjectPass) {
	users := map[string][]inlineUser{}
	var disks []string
	for i := range p.Model().Pods {
		pod := &p.Model().Pods[i]
		for _, mounted := range pod.Spec().Volumes {
			source := mounted.GCEPersistentDisk
			at := slices.IndexFunc(pod.Disks, func(v *record.Volume) bool { return v.Form() == record.Inline && v.Template == mounted.Name })
			if source == nil || at < 0 || pod.Workload.AtOnce() == 0 ||
				slices.ContainsFunc(users[source.PDName], func(user inlineUser) bool { return user.Workload == pod.Workload }) {
				continue
			}
			if users[source.PDName] == nil {
				disks = append(disks, source.PDName)
			}
			users[source.PDName] = append(users[source.PDName], inlineUser{sharer{pod.Workload, pod, pod.Workload.AtOnce()}, pod.Disks[at], !source.ReadOnly})
		}
	}
	for _, disk := range disks {
		for _, user := range users[disk] {
			other := slices.IndexFunc(users[disk], func(other inlineUser) bool {
				return other.Workload != user.Workload && (other.Lasting() || user.Lasting())
			})
			if user.writes && (other >= 0 || user.overlapsItself()) {
				reportInline(p, disk, user, users[disk], other)
				break
			}
		}
	}
}

// reportInline takes the index of another user, or -1.
func reportInline(p *ObjectPass, disk string, user inlineUser, users []inlineUser, other int) {
	w := p.Model().Record(user.Workload)
	f, who := aboutVolume(user.volume, w), "Several pods of "+called(w)
	f.Fixes = []result.Fix{{Title: "Give each pod a claim of its own, or have all mount the disk with readOnly"}}
	if other >= 0 {
		who = called(w) + " and " + called(p.Model().Record(users[other].Workload))
	} else if user.together == 1 {
		who, f.Fixes = "In a rolling update, two pods of "+called(w), []result.Fix{p.Recreate(w)}
	}
	f.Severity, f.Summary = result.Medium, fmt.Sprintf("%s need the inline disk %s, which only one pod can have while it is written.", who, disk)
	var holder, waiting *corev1.Pod
	for _, each := range users {
		for _, pod := range each.Pods {
			if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
				holder = pod
			} else if p.waits(pod) {
				waiting = pod
			}
		}
	}
	if holder != nil && waiting != nil {
		f.Severity, f.BrokenNow = result.Critical, true
		f.Evidence = []string{fmt.Sprintf("Pod %s has the disk, and pod %s waits.", holder.Name, waiting.Name)}
	}
	if p.Effects != nil {
		f.Severity = result.High // The second pod cannot even join the first.
	}
	for _, each := range users {
		// One finding, which explains the wait of each.
		p.reportAbout(each.volume, f)
	}
}
