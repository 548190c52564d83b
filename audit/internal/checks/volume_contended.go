package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var volumeContended = &Check{
	ID: "volume-contended", Group: disks, Title: "Pods on two nodes need a disk that one node can write",
	Doc: "Two pods that must run at once share a single-writer disk, and can be on different nodes: a rolling update, several replicas, " +
		"or two workloads. Recreate, a surge of 0 and Jobs that can take turns pass. So do pods held to one node, unless the claim is " +
		"ReadWriteOncePod or the disk is inline.",
	Severity: "critical while a pod waits; else medium, or in check high, unless only a rolling update overlaps and may stay on its node",
	Requires: placementNeeds, Uses: append(sources{inventory.VolumeAttachments, inventory.Disks}, placementUses...),
	Revisions: revisions{inventory.Pods: 2, inventory.Deployments: 2},
	Predicts:  true,
	Objects:   findContended,
}

// sharer is a workload that mounts a claim.
type sharer struct {
	*workload.Workload
	pod *storage.Pod
	// together counts its pods that mount the claim at once, outside a rollout.
	together int32
}

// contention is two pods that cannot both have the disk. They may be of one workload.
type contention struct{ first, second sharer }

func findContended(p *ObjectPass) {
	findContendedInline(p)
	model := p.Model()
	sharers := map[*record.Volume][]sharer{}
	for i := range model.Pods {
		pod := &model.Pods[i]
		for _, volume := range pod.Disks {
			known := sharers[volume]
			if volume.Kind == "PersistentVolumeClaim" && (len(known) == 0 || known[len(known)-1].Workload != pod.Workload) {
				sharers[volume] = append(known, sharer{Workload: pod.Workload, pod: pod})
			}
		}
	}
	affinities := workload.NewAffinities(p.Pods)
	for _, volume := range model.Storage.Volumes {
		users := activeUsers(p, volume, sharers[volume])
		if len(users) == 0 || len(users) == 1 && !users[0].overlapsItself() && len(p.PodsOf(volume.Namespace, volume.Name)) < 2 {
			continue
		}
		if volume.PV != "" && p.PV(volume.PV) == nil || volume.Future && !p.Class(volume.Class).MakesDisks() {
			p.keepOpen(aboutVolume(volume, nil))
		} else if singleWriter(p, volume) {
			reportContention(p, volume, users, affinities)
		}
	}
}

// activeUsers leaves out the workloads that want no pod with the claim.
func activeUsers(p *ObjectPass, volume *record.Volume, users []sharer) []sharer {
	for i, user := range users {
		// A StatefulSet's own claim belongs to one replica.
		if user.Mounts(volume.Name) {
			users[i].together = user.AtOnce()
		} else if p.Effects != nil && user.StatefulSet != nil {
			// Today's pods do not show what a change of its replicas does.
			users[i].together = replicasWith(user.StatefulSet, volume.Name)
		} else if len(users) > 1 && slices.ContainsFunc(p.PodsOf(volume.Namespace, volume.Name), user.owns(p)) {
			users[i].together = 1
		}
	}
	return slices.DeleteFunc(users, func(user sharer) bool { return user.together == 0 })
}

// replicasWith returns 1 if one of the replicas that are wanted has this claim of a template.
func replicasWith(set *appsv1.StatefulSet, claim string) int32 {
	ordinal, err := strconv.Atoi(claim[strings.LastIndexByte(claim, '-')+1:])
	first := int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	if err != nil || ordinal < first || ordinal >= first+int(ptr.Deref(set.Spec.Replicas, 1)) {
		return 0
	}
	return 1
}

func (s sharer) owns(p *ObjectPass) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool { return p.Model().WorkloadOf(pod) == s.Workload }
}

// overlapsItself is false for a Job, whose pods can take turns.
func (s sharer) overlapsItself() bool { return s.Lasting() && (s.together > 1 || s.Rollout().Surges) }

// singleWriter follows the attach controller, which sees an in-tree volume that has any writer as ReadWriteOnce.
func singleWriter(p *ObjectPass, volume *record.Volume) bool {
	has := func(mode corev1.PersistentVolumeAccessMode) bool { return slices.Contains(volume.Modes, mode) }
	if pv := p.PV(volume.PV); pv != nil && pv.Spec.GCEPersistentDisk != nil {
		return (has(corev1.ReadWriteOnce) || has(corev1.ReadWriteMany)) && len(holders(p, volume)) < 2
	}
	return !has(corev1.ReadWriteMany) && !has(corev1.ReadOnlyMany)
}

func onePodOnly(p *ObjectPass, volume *record.Volume) bool {
	return slices.Contains(p.Claim(volume.Namespace, volume.Name).Spec.AccessModes, corev1.ReadWriteOncePod)
}

// holders returns a pod that stays, for each node that has the disk.
func holders(p *ObjectPass, volume *record.Volume) []*corev1.Pod {
	var attachments []*storagev1.VolumeAttachment
	if pv := p.PV(volume.PV); pv != nil {
		attachments = pv.Attachments
	}
	var found []*corev1.Pod
	seen := map[string]bool{}
	for _, pod := range p.PodsOf(volume.Namespace, volume.Name) {
		node := pod.Spec.NodeName
		attached := slices.ContainsFunc(attachments,
			func(a *storagev1.VolumeAttachment) bool { return a.Status.Attached && a.Spec.NodeName == node })
		if pod.DeletionTimestamp == nil && !seen[node] && (attached || pod.Status.Phase == corev1.PodRunning) {
			found, seen[node] = append(found, pod), true
		}
	}
	return found
}

// waiter returns a pod that cannot start while another, which stays, has the disk.
func waiter(p *ObjectPass, volume *record.Volume) (waiting, holder *corev1.Pod) {
	holding := holders(p, volume)
	if len(holding) != 1 {
		return nil, nil
	}
	holder = holding[0]
	for _, pod := range p.PodsOf(volume.Namespace, volume.Name) {
		keptOut := pod.Spec.NodeName != "" && pod.Spec.NodeName != holder.Spec.NodeName || pod.Spec.NodeName == "" && onePodOnly(p, volume)
		if keptOut && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodPending {
			return pod, holder
		}
	}
	return nil, nil
}

// contentionAmong returns the first two pods that the workloads, as they are configured, can have on different nodes.
// Those of a rolling update come last, since they overlap only for a time.
func contentionAmong(p *ObjectPass, volume *record.Volume, users []sharer, affinities *workload.Affinities) *contention {
	var rollout *contention
	onePod := onePodOnly(p, volume)
	for _, user := range users {
		if user.overlapsItself() && (onePod || !affinities.Together(user.Workload, user.Workload) && apart(p, volume, user, user)) {
			if user.together > 1 {
				return &contention{user, user}
			}
			rollout = cmp.Or(rollout, &contention{user, user})
		}
	}
	// All must be where one that stays is, so it is enough to hold each against that one.
	first := slices.IndexFunc(users, func(user sharer) bool { return user.Lasting() })
	if first < 0 {
		return nil
	}
	workloads := make([]*workload.Workload, len(users))
	for i, user := range users {
		workloads[i] = user.Workload
	}
	joined := affinities.Joined(workloads[first], workloads)
	for i, user := range users {
		if i != first && (onePod || !joined[user.Workload] && apart(p, volume, users[first], user)) {
			return &contention{users[first], user}
		}
	}
	return rollout
}

// apart reports whether two pods can be on different nodes. A zonal disk that is still to be made will hold both to one zone.
func apart(p *ObjectPass, volume *record.Volume, a, b sharer) bool {
	model := p.Model()
	in := func(zone string) bool {
		nodes := func(s sharer) *placement.Nodes {
			if zone == "" {
				return model.Engine.Nodes(s.pod.Placed(), s.pod.Constraints())
			}
			return model.Engine.Nodes(s.pod.Placed(), storage.InZone(s.pod.Constraints(), zone))
		}
		return nodes(a).Apart(nodes(b))
	}
	if zones := model.PossibleZones(); volume.Future && !volume.Disk.Regional && len(zones) > 0 {
		return slices.ContainsFunc(zones, in)
	}
	return in("")
}

func reportContention(p *ObjectPass, volume *record.Volume, users []sharer, affinities *workload.Affinities) {
	found := contentionAmong(p, volume, users, affinities)
	waiting, holder := waiter(p, volume)
	if waiting != nil {
		of := func(pod *corev1.Pod) int {
			return slices.IndexFunc(users, func(user sharer) bool { return user.owns(p)(pod) })
		}
		switch held, waits := of(holder), of(waiting); {
		case held < 0 || waits < 0 || found == nil && users[held].Ends():
			waiting = nil
		case found == nil && !p.fresh(waiting.CreationTimestamp.Time):
			// Pods from before a change of their templates can still be stuck.
			found = &contention{users[held], users[waits]}
		}
	}
	if found == nil {
		return
	}
	model := p.Model()
	first, second := model.Record(found.first.Workload), model.Record(found.second.Workload)
	f, limit := aboutVolume(volume, first), "one node"
	if onePodOnly(p, volume) {
		limit = "one pod"
	}
	switch disk := fmt.Sprintf("%s, which only %s can use at a time", described(volume), limit); {
	case found.first.Workload != found.second.Workload:
		f.Summary = fmt.Sprintf("%s and %s both need %s.", called(first), called(second), disk)
	case found.first.together > 1:
		f.Summary = fmt.Sprintf("Several pods of %s need %s.", called(first), disk)
	default:
		f.Summary = fmt.Sprintf("A rolling update of %s keeps the old pod until the new one is ready, and both need %s.", called(first), disk)
	}
	f.Severity, f.Evidence = result.Medium, []string{"When the second pod lands on another node, it waits with a Multi-Attach error."}
	if limit == "one pod" {
		f.Evidence = []string{"The claim is ReadWriteOncePod, so the second pod is never scheduled."}
	}
	if waiting != nil {
		f.Severity, f.BrokenNow = result.Critical, true
		f.Evidence = append(f.Evidence, fmt.Sprintf("Pod %s has the disk on node %s, and pod %s waits on %s.",
			holder.Name, holder.Spec.NodeName, waiting.Name, cmp.Or(waiting.Spec.NodeName, "no node")))
	}
	if p.Effects != nil {
		f = asApplied(p, f, users, found, holders(p, volume))
	}
	f.Fixes = contentionFixes(p, volume, users)
	p.reportAbout(volume, f)
}

// asApplied gives a finding for check. The pods that a change adds have not been scheduled yet, so none of them waits.
func asApplied(p *ObjectPass, f result.Finding, users []sharer, found *contention, holding []*corev1.Pod) result.Finding {
	// A rolling update is sure to hang when the new pod cannot join the old one.
	leavesPool := slices.ContainsFunc(holding, func(pod *corev1.Pod) bool {
		node := p.Node(pod.Spec.NodeName)
		return node != nil && node.Pool != nil &&
			!slices.ContainsFunc(found.first.pod.Reach.Targets, func(target *placement.Target) bool { return target.Pool == node.Pool.Name })
	})
	if f.Severity = result.Medium; found.first.Workload != found.second.Workload || found.first.together > 1 || leavesPool {
		f.Severity = result.High
	}
	for _, user := range users {
		w := p.Model().Record(user.Workload)
		f.Workloads = append(f.Workloads,
			result.Exposed{Workload: w.String(), Owner: w.Owner.String(), Severity: f.Severity, Summary: f.Summary, Pods: user.together})
	}
	return f
}

// mostSharers bounds the workloads that one fix patches.
const mostSharers = 20

func contentionFixes(p *ObjectPass, volume *record.Volume, users []sharer) []result.Fix {
	var sharers []fix.Sharer
	var patched []*workload.Workload
	for _, user := range users[:min(len(users), mostSharers)] {
		patched = append(patched, user.Workload)
	}
	for _, user := range users[:len(patched)] {
		each := fix.Sharer{Workload: p.Model().Record(user.Workload), Affinity: workload.PodAffinity(user.Spec)}
		each.Repels, each.AntiAffinity = user.Repels(patched)
		for _, pod := range p.PodsOf(volume.Namespace, volume.Name) {
			if user.owns(p)(pod) {
				each.Pods = append(each.Pods, pod.Name)
			}
		}
		sharers = append(sharers, each)
	}
	alone := len(users) == 1 && users[0].Deployment != nil
	switch {
	case alone && (users[0].together == 1 || onePodOnly(p, volume)):
		return []result.Fix{p.Recreate(sharers[0].Workload)}
	case onePodOnly(p, volume):
		return []result.Fix{{
			Title: "Give each pod a claim of its own, or run one pod at a time",
			Notes: []string{"A bound claim's access mode cannot be changed. A new claim can start as a clone of this one."},
			YAML:  fmt.Sprintf("spec:\n  dataSource: {kind: PersistentVolumeClaim, name: %q}\n", volume.Name),
		}}
	case alone:
		return []result.Fix{p.KeepTogether(sharers), p.Recreate(sharers[0].Workload)}
	}
	return []result.Fix{p.KeepTogether(sharers)}
}
