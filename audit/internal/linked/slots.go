package linked

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/diskerror"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Slots is what takes up a node's attach slots.
type Slots struct {
	BootType string
	// Disks gives the type of every other disk, attached or on its way. A type may be unknown.
	Disks map[inventory.Ref]string
	// Pending counts the attachments under way, and LimitError is the error of one that found no slot.
	Pending    int
	LimitError string
}

// Against returns how many of the limit's slots are in use, and how many there are beside the boot disk's.
func (s *Slots) Against(limit table.Limit) (used, room int) {
	for _, diskType := range s.Disks {
		if limit.Counts(diskType) {
			used++
		}
	}
	if limit.Counts(s.BootType) {
		return used, limit.Most - 1
	}
	return used, limit.Most
}

// Slots counts each node's disks, each once, from its VM, the disks' users and the VolumeAttachments.
func (x *Index) Slots() map[*Node]*Slots {
	all := map[*Node]*Slots{}
	for _, node := range x.nodes {
		slots := &Slots{Disks: map[inventory.Ref]string{}, BootType: node.Labels["cloud.google.com/gke-boot-disk"]}
		all[node] = slots
		if node.Pool != nil {
			slots.BootType = cmp.Or(slots.BootType, node.Pool.BootDiskType)
		}
		for _, attached := range cmp.Or(node.VM, &inventory.Instance{}).Disks {
			diskType := cmp.Or(x.Compute(attached.Project).Disks[attached.Ref], &inventory.Disk{}).Type
			if attached.Boot {
				slots.BootType = cmp.Or(diskType, slots.BootType)
			} else {
				slots.Disks[attached.Ref] = diskType
			}
		}
	}
	for _, pv := range x.PVs {
		for _, user := range cmp.Or(pv.Disk, &inventory.Disk{}).Users {
			if node := x.NodeOn(user); node != nil {
				all[node].Disks[pv.Ref] = pv.Type.Type
			}
		}
		for _, attachment := range pv.Attachments {
			node, status := x.Node(attachment.Spec.NodeName), attachment.Status
			if node == nil || attachment.DeletionTimestamp != nil && !status.Attached {
				continue
			}
			slots := all[node]
			slots.Disks[slotOf(pv, node)] = pv.Type.Type
			if !status.Attached {
				slots.Pending++
			}
		}
		for _, failure := range x.Failures(pv) {
			if failure.Node != nil && diskerror.AboutLimit(failure.Message) && !x.holds(failure.Node, pv) {
				all[failure.Node].LimitError = failure.outsideNamespace()
			}
		}
	}
	x.addLooseAttachments(all)
	return all
}

// holds reports whether the node has the disk by now, so that an earlier error no longer counts.
func (x *Index) holds(node *Node, pv *PV) bool {
	return slices.ContainsFunc(pv.Attachments, func(a *storagev1.VolumeAttachment) bool { return a.Spec.NodeName == node.Name && a.Status.Attached }) ||
		slices.ContainsFunc(pv.Pods, func(pod *corev1.Pod) bool {
			return pod.Spec.NodeName == node.Name && pod.Status.Phase == corev1.PodRunning
		})
}

// addLooseAttachments counts the driver's attachments of inline disks, and of volumes that were not read.
func (x *Index) addLooseAttachments(all map[*Node]*Slots) {
	for _, attachment := range x.VolumeAttachments {
		node, source, status := x.Node(attachment.Spec.NodeName), attachment.Spec.Source, attachment.Status
		if node == nil || attachment.Spec.Attacher != inventory.CSIDriver || x.pvs[ptr.Deref(source.PersistentVolumeName, "")] != nil {
			continue
		}
		// What is attached already is among the VM's own disks, under a name that cannot be matched here.
		if status.Attached && node.VM != nil || attachment.DeletionTimestamp != nil && !status.Attached {
			continue
		}
		slots := all[node]
		slots.Disks[inventory.Ref{Name: attachment.Name}] = ""
		if !status.Attached {
			slots.Pending++
			if failed := status.AttachError; failed != nil && diskerror.AboutLimit(failed.Message) {
				slots.LimitError = diskerror.Clip(failed.Message)
			}
		}
	}
}

// slotOf names the disk as the node's VM would, also where the volume leaves its place open.
func slotOf(pv *PV, node *Node) inventory.Ref {
	ref := pv.Ref
	if !Located(ref) && !ref.Regional {
		ref.Project, ref.Location, ref.Name = cmp.Or(ref.Project, node.Ref.Project), node.Ref.Location, cmp.Or(ref.Name, pv.Name)
	}
	return ref
}

// Room returns how many of the disks count against the first of the machine's limits that they pass, and how many
// it allows. A type that the machine does not attach counts as the one that it would have to become.
func (s *Slots) Room(t *table.Table, machine table.Machine) (used, room int, fits bool) {
	after := func(diskType string) string { return migration.TypeOn(t, diskType, machine) }
	moved := Slots{BootType: after(s.BootType), Disks: maps.Clone(s.Disks)}
	for ref, diskType := range s.Disks {
		moved.Disks[ref] = after(diskType)
	}
	for _, limit := range t.Limits(machine) {
		if used, room := moved.Against(limit); used > room {
			return used, room, false
		}
	}
	return 0, 0, true
}
