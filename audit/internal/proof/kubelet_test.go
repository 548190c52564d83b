//go:build integration

package proof

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// This file plays the kubelets, the disk driver and the application, and notes each harm that a move does.

// tenant is what the rig knows of one namespace. Use it only inside rig.locked.
type tenant struct {
	harms []string
	// written holds the number of the last write that each claim's application was told is safe.
	written map[string]int
	// wentBack holds each claim whose pod started on a disk without the last write, and that disk.
	wentBack map[string]string
	ready    map[string]bool
	// fewestReady is the fewest pods that were ready at once, and stops how many ready pods have gone.
	fewestReady, stops int
	// lucky sends pods to nodes that attach their disks. Without it they go to a wrong one, if the scheduler allows any.
	lucky bool
}

func (r *rig) tenant(namespace string) *tenant {
	if r.tenants[namespace] == nil {
		r.tenants[namespace] = &tenant{written: map[string]int{}, wentBack: map[string]string{}, ready: map[string]bool{}, lucky: true}
	}
	return r.tenants[namespace]
}

func (r *rig) harm(namespace, format string, args ...any) {
	if t, harm := r.tenant(namespace), fmt.Sprintf(format, args...); !slices.Contains(t.harms, harm) {
		t.harms = append(t.harms, harm)
	}
}

func (r *rig) diskOf(pv *corev1.PersistentVolume) *compute.Disk {
	switch {
	case pv == nil:
		return nil
	case pv.Spec.CSI == nil:
		return r.cloud.disk(pv.Spec.GCEPersistentDisk.PDName)
	}
	return r.cloud.disk(path.Base(pv.Spec.CSI.VolumeHandle))
}

// mounts returns the disk behind each of the pod's claims, which is nil while there is none.
func (r *rig) mounts(pod *corev1.Pod) map[string]*compute.Disk {
	disks := map[string]*compute.Disk{}
	for _, volume := range pod.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			disks[source.ClaimName] = nil
			if claim := r.claims.get(pod.Namespace + "/" + source.ClaimName); claim != nil {
				disks[source.ClaimName] = r.diskOf(r.volumes.get(claim.Spec.VolumeName))
			}
		}
	}
	return disks
}

// takes is written apart from the product's table, which is under test: N4 takes Hyperdisk alone, and the others never.
func (r *rig) takes(node string, disk *compute.Disk) bool {
	found := r.nodes.get(node)
	return found != nil && (found.Labels[familyLabel] == "n4") == strings.Contains(disk.Type, "hyperdisk")
}

// steerPod is the scheduler's last filter. It takes luck out of the tests.
func (r *rig) steerPod(pod *corev1.Pod, nodes []string) (chosen []string) {
	r.locked(func() {
		mounts := r.mounts(pod)
		chosen = slices.DeleteFunc(slices.Clone(nodes), func(node string) bool {
			fits := true
			for _, disk := range mounts {
				fits = fits && (disk == nil || r.takes(node, disk))
			}
			return fits != r.tenant(pod.Namespace).lucky
		})
	})
	if len(chosen) == 0 {
		return nodes
	}
	return chosen
}

// countReady sees every change of a pod, so no dip escapes it.
func (r *rig) countReady(pod *corev1.Pod, gone bool) {
	r.locked(func() {
		t := r.tenant(pod.Namespace)
		if !gone && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
			t.ready[pod.Name] = true
		} else if t.ready[pod.Name] {
			delete(t.ready, pod.Name)
			t.fewestReady, t.stops = min(t.fewestReady, len(t.ready)), t.stops+1
		}
	})
}

// call is a write to the API server. They are made outside the lock.
type call func(context.Context) error

func (r *rig) tick(ctx context.Context) error {
	var calls []call
	r.locked(func() { calls = slices.Concat(r.reclaim(), r.provision(), r.attach(), r.runPods()) })
	var errs []error
	for _, call := range calls {
		if err := call(ctx); !changedMeanwhile(err) && !apierrors.IsAlreadyExists(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (r *rig) reclaim() (calls []call) {
	for _, pv := range r.volumes.all() {
		ref, disk := pv.Spec.ClaimRef, r.diskOf(pv)
		if ref == nil || pv.DeletionTimestamp != nil {
			continue
		}
		claim := r.claims.get(ref.Namespace + "/" + ref.Name)
		if claim != nil && claim.Spec.VolumeName == pv.Name && (disk == nil || disk.Status != "READY") {
			r.harm(ref.Namespace, "claim %s is bound to a disk that is not ready", ref.Name)
		}
		released := pv.Status.Phase == corev1.VolumeReleased || pv.Status.Phase == corev1.VolumeFailed
		if released && pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
			r.harm(ref.Namespace, "the volume of claim %s was released with the reclaim policy Delete", ref.Name)
			if disk != nil {
				r.cloud.project.RemoveDisk(disk)
			}
			calls = append(calls, func(ctx context.Context) error {
				return r.Client.CoreV1().PersistentVolumes().Delete(ctx, pv.Name, metav1.DeleteOptions{})
			})
		}
	}
	return calls
}

// provision gives an empty disk to each claim that the scheduler has chosen a node for.
func (r *rig) provision() (calls []call) {
	for _, claim := range r.claims.all() {
		node, name := r.nodes.get(claim.Annotations["volume.kubernetes.io/selected-node"]), "pvc-"+string(claim.UID)
		if node == nil || claim.Spec.VolumeName != "" || r.cloud.disk(name) != nil {
			continue
		}
		if r.tenant(claim.Namespace).written[claim.Name] > 0 {
			r.harm(claim.Namespace, "an empty disk was made for claim %s", claim.Name)
		}
		class, zone := r.classes.get(*claim.Spec.StorageClassName), node.Labels[zoneLabel]
		r.cloud.project.Disk(name, class.Parameters["type"], claim.Spec.Resources.Requests.Storage().Value()>>30, zone)
		pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
			AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests, StorageClassName: class.Name,
			ClaimRef: &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
				Driver: inventory.CSIDriver, VolumeHandle: "projects/" + project + "/zones/" + zone + "/disks/" + name,
			}},
		}}
		calls = append(calls, func(ctx context.Context) error {
			_, err := r.Client.CoreV1().PersistentVolumes().Create(ctx, pv, metav1.CreateOptions{})
			return err
		})
	}
	return calls
}

func (r *rig) attach() (calls []call) {
	users := map[*compute.Disk][]string{}
	for _, attachment := range r.attachments.all() {
		disk, node := r.diskOf(r.volumes.get(*attachment.Spec.Source.PersistentVolumeName)), attachment.Spec.NodeName
		status := storagev1.VolumeAttachmentStatus{Attached: disk != nil && r.takes(node, disk)}
		if status.Attached {
			users[disk] = append(users[disk], node)
		} else {
			// Without an answer the controller would wait two minutes, and attach the disk nowhere else.
			status.AttachError = &storagev1.VolumeError{Message: "the machine does not take this disk"}
		}
		if !attachment.Status.Attached && attachment.Status.AttachError == nil && disk != nil {
			attached := attachment.DeepCopy()
			attached.Status = status
			calls = append(calls, func(ctx context.Context) error {
				_, err := r.Client.StorageV1().VolumeAttachments().UpdateStatus(ctx, attached, metav1.UpdateOptions{})
				return err
			})
		}
	}
	for _, disk := range r.cloud.project.Disks {
		if _, boot := disk.Labels["goog-gke-node"]; !boot && len(disk.Users)+len(users[disk]) > 0 {
			r.cloud.setUsers(disk, users[disk])
		}
	}
	return calls
}

func (r *rig) runPods() (calls []call) {
	for _, pod := range r.pods.all() {
		node, pods := pod.Spec.NodeName, r.Client.CoreV1().Pods(pod.Namespace)
		if node == "" {
			continue
		}
		mounts, mounted := r.mounts(pod), true
		for claim, disk := range mounts {
			attached := disk != nil && slices.ContainsFunc(disk.Users, func(user string) bool { return path.Base(user) == node })
			if mounted = mounted && attached; attached && pod.Status.Phase == corev1.PodRunning {
				r.write(pod.Namespace, claim, disk) // A pod that is told to stop writes once more.
			}
			if disk != nil && !r.takes(node, disk) && pod.DeletionTimestamp == nil {
				r.harm(pod.Namespace, "pod %s is on a node that cannot attach the disk of %s", pod.Name, claim)
			}
		}
		switch {
		case pod.DeletionTimestamp != nil:
			calls = append(calls, func(ctx context.Context) error {
				return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
			})
		case pod.Status.Phase == corev1.PodPending && mounted:
			running := pod.DeepCopy()
			running.Status.Phase = corev1.PodRunning
			running.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
			calls = append(calls, func(ctx context.Context) error {
				_, err := pods.UpdateStatus(ctx, running, metav1.UpdateOptions{})
				return err
			})
		}
	}
	return calls
}

// write is the application: it reads its last write back, and makes the next.
func (r *rig) write(namespace, claim string, disk *compute.Disk) {
	t := r.tenant(namespace)
	if r.cloud.data[disk.Id] != t.written[claim] {
		t.wentBack[claim] = disk.Name
	}
	r.writes++
	r.cloud.data[disk.Id], t.written[claim] = r.writes, r.writes
}
