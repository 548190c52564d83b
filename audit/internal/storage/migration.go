package storage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// noteTemplates records the disks that a StatefulSet's next replica would get, unless a missing claim stands for them already.
func (m *Model) noteTemplates(w *workload.Workload, pod func() *placement.Pod) {
	user, recorded := m.recorded[w]
	if w.StatefulSet == nil || !recorded {
		return
	}
	next := Pod{spec: w.Spec, placed: pod()}
	for _, volume := range w.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			next.mounts = append(next.mounts, cmp.Or(m.byClaim[name{w.Meta.Namespace, claim.ClaimName}], &mount{}))
		}
	}
	present, requests := len(m.Storage.Volumes), m.Requests
	for _, template := range w.StatefulSet.Spec.VolumeClaimTemplates {
		missing := func(number int) bool { return m.Storage.Volumes[number].Template == template.Name }
		if !slices.ContainsFunc(m.Storage.Workloads[user].Volumes, missing) {
			next.mounts = append(next.mounts, m.planned(subjectOf(w, template.Name), template.Annotations, &template.Spec))
		}
	}
	m.Requests = requests // No replica asks for these claims yet.
	m.guard(&next)
	for _, volume := range m.Storage.Volumes[present:] {
		volume.Uses = []record.Use{{Workload: user, Reach: m.reachNumber(m.Engine.Reach(next.placed, next.Constraints()))}}
		m.Storage.Templates = append(m.Storage.Templates, volume)
	}
	m.Storage.Volumes = m.Storage.Volumes[:present]
}

// keptOf describes a volume that is kept for a rollback, by the runbook or by hand. It is nil for any other.
func keptOf(x *linked.Index, pv *linked.PV) *record.Kept {
	was := cmp.Or(pv.Spec.ClaimRef, &corev1.ObjectReference{})
	claim := x.Claim(was.Namespace, was.Name)
	since, marked := pv.Annotations[inventory.KeptSinceAnnotation]
	replaced := claim != nil && claim.Spec.VolumeName != "" && claim.Spec.VolumeName != pv.Name &&
		pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete
	// A volume that was only made again, as for another affinity, has the same disk as the one in use.
	if pv.Claim != nil || pv.Status.Phase == corev1.VolumeBound || !marked && !replaced || x.VolumesOf(pv.Ref) > 1 {
		return nil
	}
	kept := &record.Kept{Claim: was.Name}
	if at, err := time.Parse(time.RFC3339, since); err == nil {
		kept.Since = at.UTC()
	} else if released := pv.Status.LastPhaseTransitionTime; released != nil {
		kept.Since = released.UTC()
	} else if pv.Disk != nil && len(pv.Disk.Users) == 0 {
		kept.Since = pv.Disk.LastDetach.UTC()
	}
	return kept
}

// noteClassSettings records what a new StorageClass or ComputeClass must keep of the one that it takes over from.
func (m *Model) noteClassSettings() {
	x := m.index
	for _, object := range x.StorageClasses {
		kept := &record.StorageClass{Name: object.Name}
		m.Storage.StorageClasses = append(m.Storage.StorageClasses, kept)
		if !linked.MakesDisks(object.Provisioner) {
			continue
		}
		c := x.Class(object.Name)
		kept.CSI, kept.Disk, kept.Zones = c.Provisioner == inventory.CSIDriver, c.Disk, sets.List(placement.ZonesOf(c.Allowed...))
		kept.Labelled, kept.WaitsForPod = c.Topology, ptr.Deref(c.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
		// An older snapshot lacks the policy, and Retain is the guess that loses no data.
		kept.Retain = ptr.Deref(c.ReclaimPolicy, "") == corev1.PersistentVolumeReclaimRetain || !x.Reads.Holds(inventory.StorageClasses, 2)
		kept.MountOptions, kept.Parameters = c.MountOptions, map[string]string{}
		for key, value := range c.Parameters {
			kept.Parameters[strings.ToLower(key)] = value
		}
	}
	for _, class := range x.ComputeClasses {
		kept := record.ComputeClass{Creates: m.Engine.ClassCreates(class), Priorities: make([]table.Machine, len(class.Spec.Priorities))}
		for i, rule := range class.Spec.Priorities {
			if machines, _ := placement.MachinesOf(rule, x.Table); len(machines) == 1 {
				kept.Priorities[i] = machines[0]
			}
		}
		if m.Storage.ComputeClasses == nil {
			m.Storage.ComputeClasses = map[string]record.ComputeClass{}
		}
		m.Storage.ComputeClasses[class.Name] = kept
	}
}
