package storage

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/diskerror"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func (m *Model) noteAttachments() {
	for _, pv := range m.index.PVs {
		m.observe(m.byPV[pv].volume, pv)
	}
	// The attacher's error counts even when its volume is gone, if it names both sides.
	var messages []string
	for _, attachment := range m.index.VolumeAttachments {
		source, failed := attachment.Spec.Source.PersistentVolumeName, attachment.Status.AttachError
		if failed != nil && !attachment.Status.Attached && (source == nil || m.index.PV(*source) == nil) {
			messages = append(messages, failed.Message)
		}
	}
	slices.Sort(messages)
	for _, message := range messages {
		if refusal, ok := diskerror.ParseRefusal(message); ok && refusal.DiskType != "" && refusal.MachineType != "" {
			disk := table.Disk{Type: refusal.DiskType, Regional: m.index.Table.DiskTypes[refusal.DiskType].AlwaysRegional}
			machine := table.Machine{Type: refusal.MachineType}
			// With its volume gone, the disk may have been regional, which would explain the refusal.
			regional := table.Disk{Type: disk.Type, Regional: true}
			if m.index.Table.Attach(disk, machine).Answer != table.Yes || m.index.Table.Attach(regional, machine).Answer != table.No {
				m.reject(record.Rejection{Disk: disk, Machine: machine})
			}
		}
	}
	for _, pod := range m.index.Pods {
		for _, volume := range pod.Spec.Volumes {
			if volume.GCEPersistentDisk != nil && !slices.Contains(m.Storage.NamedDisks, volume.GCEPersistentDisk.PDName) {
				m.Storage.NamedDisks = append(m.Storage.NamedDisks, volume.GCEPersistentDisk.PDName)
			}
		}
	}
}

func (m *Model) reject(rejection record.Rejection) {
	if !slices.Contains(m.Storage.Rejections, rejection) {
		m.Storage.Rejections = append(m.Storage.Rejections, rejection)
	}
}

// noteRefusals takes the disk's type from a refusal where nothing better gives it, and records what the fleet may learn.
func (m *Model) noteRefusals(volume *record.Volume, failures []linked.Failure) {
	known := volume.Disk.Type
	for _, failure := range failures {
		refusal, ok := refusalOf(volume, failure)
		if !ok {
			continue
		}
		// The type of an attached disk bears on other volumes' verdicts, so no Event may give it.
		if refusal.DiskType != "" && volume.Source != record.FromDisk && (!failure.FromEvent || len(volume.AttachedTo) == 0) {
			volume.Disk.Type, volume.Source = refusal.DiskType, record.FromError
		}
		machine := table.Machine{Type: refusal.MachineType}
		if failure.Node != nil && failure.Node.Machine.Type == refusal.MachineType {
			machine = failure.Node.Machine
		}
		outdated := slices.ContainsFunc(volume.AttachedTo, func(other table.Machine) bool { return other.Type == machine.Type })
		if volume.Disk.Type == "" || machine.Type == "" || outdated {
			continue
		}
		if !failure.FromEvent || volume.Disk.Type == known && borneOut(failure, refusal, known, failures) {
			m.reject(record.Rejection{Disk: volume.Disk, Machine: machine, FromEvent: failure.FromEvent})
		}
	}
}

// borneOut reports whether an Event's pod, node and disk are what it says, and the attacher gives no other cause.
func borneOut(event linked.Failure, refusal diskerror.Refusal, diskType string, all []linked.Failure) bool {
	if event.Node == nil || event.Node.Machine.Type != refusal.MachineType || cmp.Or(refusal.DiskType, diskType) != diskType {
		return false
	}
	return !slices.ContainsFunc(all, func(other linked.Failure) bool {
		return !other.FromEvent && other.Node == event.Node && !diskerror.IsRetryNotice(other.Message)
	})
}

// observe notes where the disk is attached, who waits for it, and what Compute Engine refused.
func (m *Model) observe(volume *record.Volume, pv *linked.PV) {
	attached := m.attachedNodes(volume, pv)
	failures := m.index.Failures(pv)
	m.noteRefusals(volume, failures)
	for _, pod := range pv.Pods {
		node := m.index.Node(pod.Spec.NodeName)
		if node == nil || attached[node] {
			continue
		}
		wait := record.Wait{Pod: pod.Name, Workload: record.NoWorkload}
		if w := m.workloadOf[pod]; w != nil {
			wait.Workload = m.record(w)
			if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && w.Kind == "CronJob" {
				wait.Job = owner.Name
			}
		}
		volume.Waits = append(volume.Waits, explained(wait, node, volume, failures))
	}
	if m.index.Reads.Whole(inventory.Pods) {
		return
	}
	// Without the pods, an attachment under way shows where one waits.
	for _, attachment := range pv.Attachments {
		node := m.index.Node(attachment.Spec.NodeName)
		if node != nil && !attached[node] && attachment.DeletionTimestamp == nil && len(pv.Pods) == 0 {
			volume.Waits = append(volume.Waits, explained(record.Wait{Workload: record.NoWorkload}, node, volume, failures))
		}
	}
}

// attachedNodes returns the nodes that have the disk, by any account, and notes their machines.
func (m *Model) attachedNodes(volume *record.Volume, pv *linked.PV) map[*linked.Node]bool {
	attached := map[*linked.Node]bool{}
	note := func(node *linked.Node) {
		if node == nil {
			return
		}
		attached[node] = true
		if !slices.Contains(volume.AttachedTo, node.Machine) {
			volume.AttachedTo = append(volume.AttachedTo, node.Machine)
		}
	}
	if pv.Disk != nil {
		for _, user := range pv.Disk.Users {
			note(m.index.NodeOn(user))
		}
	}
	for _, attachment := range pv.Attachments {
		if attachment.Status.Attached && !m.index.Disowned(pv, attachment) {
			note(m.index.Node(attachment.Spec.NodeName))
		}
	}
	for _, pod := range pv.Pods {
		if pod.Status.Phase == corev1.PodRunning {
			note(m.index.Node(pod.Spec.NodeName))
		}
	}
	return attached
}

// refusalOf returns the failure's refusal if it is about this disk, with the machine filled in from the node.
func refusalOf(volume *record.Volume, failure linked.Failure) (diskerror.Refusal, bool) {
	refusal, ok := diskerror.ParseRefusal(failure.Message)
	otherDisk := volume.Source == record.FromDisk && refusal.DiskType != "" && refusal.DiskType != volume.Disk.Type
	if !ok || otherDisk || refusal.Regional && !volume.Disk.Regional {
		return diskerror.Refusal{}, false
	}
	if refusal.MachineType == "" && failure.Node != nil {
		refusal.MachineType = failure.Node.Machine.Type
	}
	return refusal, true
}

// explained adds the node, and the error that says most: a refusal, else any cause, else the retry notice.
func explained(wait record.Wait, node *linked.Node, volume *record.Volume, failures []linked.Failure) record.Wait {
	wait.Node, wait.On = node.Name, node.Target()
	if zone := placement.ZoneOf(node.Node); zone != "" && len(volume.Zones) > 0 && !slices.Contains(volume.Zones, zone) {
		wait.OtherZone = zone
	}
	for _, failure := range failures {
		if refusal, ok := refusalOf(volume, failure); ok && refusal.MachineType != "" && refusal.MachineType == node.Machine.Type {
			wait.Error, wait.Refused = diskerror.Clip(failure.Message), true
			break
		}
		if failure.Node == node && (wait.Error == "" || diskerror.IsRetryNotice(wait.Error)) {
			wait.Error = diskerror.Clip(failure.Message)
		}
	}
	return wait
}
