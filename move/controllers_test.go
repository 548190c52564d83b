package move_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/pin"
	"github.com/fleetaudit/fleetaudit/move"
)

// This file is the model's controllers, scheduler, kubelet, disk driver and application. The real ones confirm it in audit/internal/proof.

// tick runs them all once, or in a seeded run some of them.
func (w *world) tick() {
	for _, controller := range []func(){w.runSets, w.runDeployments, w.schedule, w.bind, w.protect, w.attach, w.runPods, w.runCloud} {
		if w.random == nil || w.random.IntN(3) > 0 {
			controller()
		}
	}
}

func (w *world) settle() {
	random := w.random
	w.random = nil
	for before := -1; before != w.counter; w.tick() {
		before = w.counter
	}
	w.random = random
}

func isReady(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning
}

func (w *world) podsOf(name string) []*corev1.Pod {
	return slices.DeleteFunc(all[*corev1.Pod](w, pods), func(pod *corev1.Pod) bool {
		return !strings.HasPrefix(pod.Name, name+"-") || len(pod.Spec.SchedulingGates) > 0
	})
}

// readyPods and wantedPods take the name of a workload or of one of its pods.
func (w *world) readyPods(name string) int {
	name, _, _ = strings.Cut(name, "-")
	return len(slices.DeleteFunc(w.podsOf(name), func(pod *corev1.Pod) bool { return !isReady(pod) }))
}

func (w *world) wantedPods(name string) int {
	name, _, _ = strings.Cut(name, "-")
	if set := one[*appsv1.StatefulSet](w, sets, w.namespace, name); set != nil {
		return int(*set.Spec.Replicas)
	} else if deployment := one[*appsv1.Deployment](w, deployments, w.namespace, name); deployment != nil {
		return int(*deployment.Spec.Replicas)
	}
	return 0
}

func (w *world) template(revision string) *corev1.PodTemplateSpec {
	stored := one[*appsv1.ControllerRevision](w, revisions, w.namespace, revision)
	if w.parsed[stored] == nil {
		var set appsv1.StatefulSet
		_ = json.Unmarshal(stored.Data.Raw, &set)
		w.parsed[stored] = &set.Spec.Template
	}
	return w.parsed[stored]
}

func (w *world) revisionFor(set *appsv1.StatefulSet) string {
	if set.Status.ObservedGeneration == set.Generation {
		return set.Status.UpdateRevision
	}
	for _, revision := range all[*appsv1.ControllerRevision](w, revisions) {
		if equality.Semantic.DeepEqual(w.template(revision.Name), &set.Spec.Template) {
			return revision.Name
		}
	}
	data, _ := json.Marshal(appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Template: set.Spec.Template}})
	revision := &appsv1.ControllerRevision{ObjectMeta: w.meta(fmt.Sprint(set.Name, "-", w.next())), Data: runtime.RawExtension{Raw: data}}
	w.add(revisions, revision)
	return revision.Name
}

func (w *world) runSets() {
	for _, set := range all[*appsv1.StatefulSet](w, sets) {
		if set.DeletionTimestamp != nil {
			edit(w, sets, set, without[*appsv1.StatefulSet](metav1.FinalizerOrphanDependents))
			continue
		}
		status := appsv1.StatefulSetStatus{ObservedGeneration: set.Generation, UpdateRevision: w.revisionFor(set)}
		status.CurrentRevision = cmp.Or(set.Status.CurrentRevision, status.UpdateRevision)
		for _, pod := range w.podsOf(set.Name) {
			if status.Replicas++; pod.Status.Phase == corev1.PodRunning {
				status.ReadyReplicas++
			}
			if pod.DeletionTimestamp == nil && pod.Labels[appsv1.StatefulSetRevisionLabel] == status.UpdateRevision {
				status.UpdatedReplicas++
			}
		}
		w.runSet(set, status)
		if status.AvailableReplicas = status.ReadyReplicas; (w.since137 || set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType) &&
			status.Replicas == *set.Spec.Replicas && min(status.ReadyReplicas, status.UpdatedReplicas) == status.Replicas {
			status.CurrentRevision = status.UpdateRevision
		}
		if !reflect.DeepEqual(status, set.Status) {
			edit(w, sets, set, func(set *appsv1.StatefulSet) { set.Status = status })
		}
	}
}

// runSet is one sync. Under the default policy that ends at the first pod that is not as it should be.
func (w *world) runSet(set *appsv1.StatefulSet, status appsv1.StatefulSetStatus) {
	replicas, ordered := int(*set.Spec.Replicas), set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	partition := int(ptr.Deref(cmp.Or(set.Spec.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0))
	podAt := func(i int) *corev1.Pod { return one[*corev1.Pod](w, pods, w.namespace, fmt.Sprint(set.Name, "-", i)) }
	for i := range replicas {
		revision := status.UpdateRevision
		if i < partition {
			revision = status.CurrentRevision
		}
		if !isReady(podAt(i)) && (!w.createReplica(set, i, revision) || ordered) {
			return
		}
	}
	for i := replicas + 4; i >= replicas; i-- {
		if pod := podAt(i); pod != nil && len(pod.Spec.SchedulingGates) == 0 {
			w.delete(pods, pod)
			if policy := set.Spec.PersistentVolumeClaimRetentionPolicy; policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
				w.harm("the claims of %s go with it", pod.Name)
			}
			if ordered {
				return
			}
		}
	}
	for i := replicas - 1; i >= partition && set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType; i-- {
		if podAt(i).Labels[appsv1.StatefulSetRevisionLabel] != status.UpdateRevision {
			w.delete(pods, podAt(i))
		}
		if !isReady(podAt(i)) {
			return
		}
	}
}

// createReplica creates whichever of its claims and its pod are missing, and reports whether it then has them.
func (w *world) createReplica(set *appsv1.StatefulSet, ordinal int, revision string) bool {
	pod := &corev1.Pod{ObjectMeta: w.meta(fmt.Sprint(set.Name, "-", ordinal)), Spec: *w.template(revision).Spec.DeepCopy()}
	pod.Labels = map[string]string{appsv1.StatefulSetRevisionLabel: revision, "app": set.Name}
	held := false
	for _, template := range set.Spec.VolumeClaimTemplates {
		name := template.Name + "-" + pod.Name
		if w.claim(name) == nil {
			w.add(claims, &corev1.PersistentVolumeClaim{ObjectMeta: w.meta(name), Spec: *template.Spec.DeepCopy()})
		}
		held = held || w.claim(name).DeletionTimestamp != nil
		pod.Spec.Volumes = append(pod.Spec.Volumes, mount(name))
	}
	existing := one[*corev1.Pod](w, pods, w.namespace, pod.Name)
	if existing == nil && !held {
		w.admit(pod)
	}
	return !held && (existing == nil || len(existing.Spec.SchedulingGates) == 0)
}

// admit is the guard and a webhook, where there is one.
func (w *world) admit(pod *corev1.Pod) {
	if w.mutate != nil {
		w.mutate(pod)
	}
	if len(all[move.Object](w, "mutatingadmissionpolicies")) > 0 && !slices.Contains(w.exempt(), claimsOf(pod)[0]) {
		pin.Of(&pod.Spec).KeepOff([]string{"n4"}).Set(&pod.Spec)
	}
	w.add(pods, pod)
}

func (w *world) exempt() []string {
	return strings.Split(one[*corev1.Namespace](w, "namespaces", "", w.namespace).Annotations[inventory.MovedClaimsAnnotation], ",")
}

// runDeployments has the strategy Recreate.
func (w *world) runDeployments() {
	for _, d := range all[*appsv1.Deployment](w, deployments) {
		own, spec := w.podsOf(d.Name), &d.Spec.Template.Spec
		for i, pod := range own {
			if i >= int(*d.Spec.Replicas) || !maps.Equal(pod.Spec.NodeSelector, spec.NodeSelector) || pod.Spec.Containers[0].Image != spec.Containers[0].Image {
				w.delete(pods, pod)
			}
		}
		if len(own) < int(*d.Spec.Replicas) && !slices.ContainsFunc(w.podsOf(d.Name), func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }) {
			pod := &corev1.Pod{ObjectMeta: w.meta(fmt.Sprint(d.Name, "-hash-", w.next())), Spec: *spec.DeepCopy()}
			pod.Labels = map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: "hash", "app": d.Name}
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: d.Name + "-hash", Controller: new(true)}}
			w.admit(pod)
		}
		if d.Status.ObservedGeneration != d.Generation {
			edit(w, deployments, d, func(d *appsv1.Deployment) { d.Status.ObservedGeneration = d.Generation })
		}
	}
}

func mount(claim string) corev1.Volume {
	return corev1.Volume{Name: claim, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}
}

func claimsOf(pod *corev1.Pod) (names []string) {
	for _, volume := range pod.Spec.Volumes {
		names = append(names, volume.PersistentVolumeClaim.ClaimName)
	}
	return names
}

func (w *world) claim(name string) *corev1.PersistentVolumeClaim {
	return one[*corev1.PersistentVolumeClaim](w, claims, w.namespace, name)
}

func (w *world) volumeOf(name string) *corev1.PersistentVolume {
	if claim := w.claim(name); claim != nil {
		return one[*corev1.PersistentVolume](w, volumes, "", claim.Spec.VolumeName)
	}
	return nil
}

// diskOf returns the name of a claim's disk, or "".
func (w *world) diskOf(claim string) string {
	if pv := w.volumeOf(claim); pv != nil {
		return path.Base(pv.Spec.CSI.VolumeHandle)
	}
	return ""
}

func (w *world) isHyperdisk(disk string) bool {
	return strings.Contains(w.disks[disk].api.Type, "hyperdisk")
}

func (w *world) attaches(node, disk string) bool {
	return (one[*corev1.Node](w, "nodes", "", node).Labels[pin.FamilyLabel] == "n4") == w.isHyperdisk(disk)
}

// schedule picks a node that cannot attach the disks whenever it may, unless the world is lucky.
func (w *world) schedule() {
	for _, pod := range all[*corev1.Pod](w, pods) {
		if pod.Spec.NodeName != "" || len(pod.Spec.SchedulingGates) > 0 || pod.DeletionTimestamp != nil {
			continue
		}
		own, chosen := pin.Of(&pod.Spec), ""
		for _, node := range all[*corev1.Node](w, "nodes") {
			takes, fits := own.Selects(node) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return !own.Tolerates(t) }), true
			for _, name := range claimsOf(pod) {
				claim, pv := w.claim(name), w.volumeOf(name)
				if takes && claim != nil && claim.DeletionTimestamp == nil && claim.Spec.VolumeName == "" {
					w.provision(claim)
				}
				takes = takes && pv != nil && claim.DeletionTimestamp == nil && claim.Status.Phase == corev1.ClaimBound &&
					pin.Pin{Required: cmp.Or(pv.Spec.NodeAffinity, &corev1.VolumeNodeAffinity{}).Required}.Selects(node)
				fits = fits && w.attaches(node.Name, w.diskOf(name))
			}
			if takes && (chosen == "" || fits == w.lucky) {
				chosen = node.Name
			}
		}
		edit(w, pods, pod, func(pod *corev1.Pod) {
			if pod.Spec.NodeName, pod.Status.Conditions = chosen, nil; chosen == "" {
				pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
			}
		})
	}
}

// provision makes an empty disk, even where a volume is reserved: the scheduler can be quicker than the binder.
func (w *world) provision(claim *corev1.PersistentVolumeClaim) {
	if w.written[claim.Name] > 0 && !w.deleted[claim.Name] {
		w.harm("an empty disk was made for claim %s", claim.Name)
	}
	name, size := fmt.Sprint("pvc-x", w.next(), "x"), claim.Spec.Resources.Requests
	diskType := one[*storagev1.StorageClass](w, classes, "", *claim.Spec.StorageClassName).Parameters["type"]
	w.disks[name] = stored[compute.Disk]{api: compute.Disk{
		Name: name, Id: uint64(w.next()), Type: diskType, Zone: zone, Status: "READY", SizeGb: size.Storage().Value() >> 30,
	}}
	w.add(volumes, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		Capacity: size, AccessModes: claim.Spec.AccessModes, StorageClassName: *claim.Spec.StorageClassName,
		PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete, PersistentVolumeSource: source(name),
		ClaimRef: &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
	}})
	edit(w, claims, claim, func(claim *corev1.PersistentVolumeClaim) { claim.Spec.VolumeName = name })
}

func source(disk string) corev1.PersistentVolumeSource {
	return corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: inventory.CSIDriver, VolumeHandle: refOf(disk).Path("disks")}}
}

func (w *world) bind() {
	for _, pv := range all[*corev1.PersistentVolume](w, volumes) {
		ref, phase := cmp.Or(pv.Spec.ClaimRef, &corev1.ObjectReference{}), corev1.VolumeAvailable
		claim := one[*corev1.PersistentVolumeClaim](w, claims, ref.Namespace, ref.Name)
		free := ref.UID == "" && claim != nil && claim.Status.Phase != corev1.ClaimBound && claim.Status.Phase != corev1.ClaimLost && pv.DeletionTimestamp == nil &&
			claim.Spec.Resources.Requests.Storage().Cmp(*pv.Spec.Capacity.Storage()) <= 0
		if free && w.missed != nil {
			w.missed[claim.UID] = cmp.Or(w.missed[claim.UID], claim.ResourceVersion)
			free = w.missed[claim.UID] != claim.ResourceVersion || time.Since(claim.CreationTimestamp.Time) >= 15*time.Second
		}
		if claim != nil && (free || ref.UID == claim.UID) && cmp.Or(claim.Spec.VolumeName, pv.Name) == pv.Name {
			if phase = corev1.VolumeBound; claim.Status.Phase != corev1.ClaimBound {
				edit(w, claims, claim, func(c *corev1.PersistentVolumeClaim) { c.Spec.VolumeName, c.Status.Phase = pv.Name, corev1.ClaimBound })
			}
			if w.disks[path.Base(pv.Spec.CSI.VolumeHandle)].api.Status != "READY" {
				w.harm("claim %s is bound to a disk that is not ready", claim.Name)
			}
		} else if ref.UID != "" {
			phase = corev1.VolumeReleased
		}
		if phase == corev1.VolumeReleased && pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete && !w.deleted[ref.Name] {
			w.harm("volume %s was released with the reclaim policy Delete", pv.Name)
		}
		if phase != pv.Status.Phase || phase == corev1.VolumeBound && ref.UID == "" {
			edit(w, volumes, pv, func(pv *corev1.PersistentVolume) {
				if pv.Status.Phase = phase; phase == corev1.VolumeBound {
					pv.Spec.ClaimRef.UID = claim.UID
				}
			})
		}
	}
	for _, claim := range all[*corev1.PersistentVolumeClaim](w, claims) {
		if pv := w.volumeOf(claim.Name); claim.Namespace == w.namespace && claim.Status.Phase == corev1.ClaimBound && (pv == nil || pv.Spec.ClaimRef.UID != claim.UID) {
			edit(w, claims, claim, func(claim *corev1.PersistentVolumeClaim) { claim.Status.Phase = corev1.ClaimLost })
		}
	}
}

func without[T move.Object](finalizer string) func(T) {
	return func(o T) {
		o.SetFinalizers(slices.DeleteFunc(o.GetFinalizers(), func(f string) bool { return f == finalizer }))
	}
}

func (w *world) protect() {
	for _, claim := range all[*corev1.PersistentVolumeClaim](w, claims) {
		uses := func(pod *corev1.Pod) bool {
			return pod.Spec.NodeName != "" && slices.Contains(claimsOf(pod), claim.Name)
		}
		if claim.DeletionTimestamp != nil && !slices.ContainsFunc(all[*corev1.Pod](w, pods), uses) {
			edit(w, claims, claim, without[*corev1.PersistentVolumeClaim]("kubernetes.io/pvc-protection"))
		}
	}
	for _, pv := range all[*corev1.PersistentVolume](w, volumes) {
		if pv.DeletionTimestamp != nil && pv.Status.Phase != corev1.VolumeBound {
			edit(w, volumes, pv, without[*corev1.PersistentVolume]("kubernetes.io/pv-protection"))
		}
	}
}

// attach lets Compute Engine lag one round behind Kubernetes.
func (w *world) attach() {
	users := map[string][]string{}
	for _, a := range all[*storagev1.VolumeAttachment](w, attachments) {
		if a.Status.Attached {
			users[a.Name] = []string{"instances/" + a.Spec.NodeName}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.disks)) {
		disk := w.disks[name]
		if had, has := len(disk.api.Users) > 0, len(users[name]) > 0; had != has {
			if disk.api.Users = users[name]; has {
				disk.api.LastAttachTimestamp = w.stamp()
			} else {
				disk.api.LastDetachTimestamp = w.stamp()
			}
			w.disks[name] = disk
		}
	}
	wanted := map[string]string{}
	for _, pod := range all[*corev1.Pod](w, pods) {
		for _, claim := range claimsOf(pod) {
			disk, node := w.diskOf(claim), pod.Spec.NodeName
			if node == "" || disk == "" {
				continue
			}
			if wanted[disk] = node; w.objects[key{attachments, "", disk}] == nil {
				w.add(attachments, &storagev1.VolumeAttachment{
					ObjectMeta: metav1.ObjectMeta{Name: disk}, Status: storagev1.VolumeAttachmentStatus{Attached: w.attaches(node, disk)},
					Spec: storagev1.VolumeAttachmentSpec{NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &w.volumeOf(claim).Name}},
				})
			}
		}
	}
	for _, a := range all[*storagev1.VolumeAttachment](w, attachments) {
		if wanted[a.Name] != a.Spec.NodeName {
			w.delete(attachments, a)
		}
	}
}

func (w *world) runPods() {
	for _, pod := range all[*corev1.Pod](w, pods) {
		mounted := pod.Spec.NodeName != ""
		for _, claim := range claimsOf(pod) {
			disk := w.diskOf(claim)
			if pod.Spec.NodeName != "" && !w.attaches(pod.Spec.NodeName, disk) {
				if mounted = false; !w.disturbed {
					w.harm("pod %s is on a node that cannot attach the disk of %s", pod.Name, claim)
				}
			}
			if mounted = mounted && len(w.disks[disk].api.Users) > 0; mounted && pod.Status.Phase == corev1.PodRunning {
				w.store(claim, disk) // A pod that is told to stop writes once more.
			}
		}
		if pod.DeletionTimestamp != nil {
			delete(w.objects, key{pods, pod.Namespace, pod.Name})
			w.next()
		} else if mounted && pod.Status.Phase != corev1.PodRunning {
			edit(w, pods, pod, func(pod *corev1.Pod) {
				pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
			})
		}
	}
}

// store is the application: it reads its last write back, and makes the next.
func (w *world) store(claim, name string) {
	disk := w.disks[name]
	emptied := disk.write == 0 && w.deleted[claim]
	if disk.write != w.written[claim] && !emptied && !strings.Contains(w.said.String(), "This loses, for "+claim+":") {
		w.harm("claim %s lost writes: its pod started on disk %s without them", claim, name)
	}
	w.writes++
	disk.write, w.written[claim] = w.writes, w.writes
	w.disks[name] = disk
}

func (w *world) runCloud() {
	for name, disk := range w.disks {
		disk.api.Status = "READY"
		w.disks[name] = disk
	}
	for name, snapshot := range w.snapshots {
		snapshot.api.Status = "READY"
		w.snapshots[name] = snapshot
	}
}
